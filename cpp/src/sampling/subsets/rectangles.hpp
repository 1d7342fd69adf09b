// Rectangles with a given bottom edge, for 64 draws at once.
//
// As the top edge rises, points enter a segment tree over x. Each node knows its sum and its best
// prefix, suffix and run, so the root holds the best rectangle after O(log m) work per point.
#pragma once

#include "sampling/expand_signs.hpp"
#include "sampling/subsets/job.hpp"

namespace rademacher {
namespace {

struct Rectangles {
  using Sums = Vec<int16_t>;
  // A node is its sum, then these three for the highest sums, then the same for the lowest.
  static constexpr size_t kPrefix = 0, kSuffix = kLanes, kRun = 2 * kLanes;
  static constexpr size_t kHigh = kLanes, kLow = 4 * kLanes;

  template <size_t Side, class Better>
  static void join(int16_t* node, const int16_t* left, const int16_t* right, Better better) {
    const auto part = [](const int16_t* child, size_t which) { return load(child + Side + which); };
    store(node + Side + kPrefix, better(part(left, kPrefix), load(left) + part(right, kPrefix)));
    store(node + Side + kSuffix, better(part(right, kSuffix), load(right) + part(left, kSuffix)));
    store(node + Side + kRun, better(better(part(left, kRun), part(right, kRun)),
                                     part(left, kSuffix) + part(right, kPrefix)));
  }

  static void insert(int16_t* tree, size_t index, uint64_t flags) {
    int16_t signs[kLanes];
    expand_signs(flags, signs);
    for (size_t d = 0; d < kLanes; d += Sums::size) {
      int16_t* leaf = tree + index * kTreeNodeLanes + d;
      const Sums sum = load(leaf) + load(signs + d);
      store(leaf, sum);
      for (size_t which = kPrefix; which <= kRun; which += kLanes) {
        store(leaf + kHigh + which, max(sum, Sums(0)));
        store(leaf + kLow + which, min(sum, Sums(0)));
      }
    }
    for (index /= 2; index; index /= 2) {
      for (size_t d = 0; d < kLanes; d += Sums::size) {
        int16_t* node = tree + index * kTreeNodeLanes + d;
        const int16_t *left = node + index * kTreeNodeLanes, *right = left + kTreeNodeLanes;
        store(node, load(left) + load(right));
        join<kHigh>(node, left, right, [](Sums a, Sums b) { return max(a, b); });
        join<kLow>(node, left, right, [](Sums a, Sums b) { return min(a, b); });
      }
    }
  }

  static void run(const RectangleJob& job) {
    std::memset(job.tree, 0, 2 * job.leaves * kTreeNodeLanes * sizeof(int16_t));
    const int16_t* root = job.tree + kTreeNodeLanes;
    SubsetSums& sums = *job.sums;
    for (size_t i = 0; i < job.rising.count; ++i) {
      const uint32_t step = job.rising.steps[i], point = step >> kStepFlagBits;
      insert(job.tree, job.leaves + job.leaf[point], job.rising.flags[point]);
      if (!(step & kStepEnds)) continue;
      for (size_t d = 0; d < kLanes; ++d) {
        sums.highest[d] = greater<int32_t>(sums.highest[d], root[kHigh + kRun + d]);
        sums.lowest[d] = lesser<int32_t>(sums.lowest[d], root[kLow + kRun + d]);
      }
    }
    for (size_t d = 0; d < kLanes; ++d) sums.current[d] = root[d];
  }
};

}  // namespace
}  // namespace rademacher
