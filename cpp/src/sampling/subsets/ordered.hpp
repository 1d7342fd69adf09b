// Classes that are swept through in a fixed order, for 64 draws at once.
//
// A labeling scores 2 * (the sum of signs on its +1 points) - (the sum of all signs), so these
// kernels find the highest and lowest subset sum over the class.
#pragma once

#include "sampling/expand_signs.hpp"
#include "sampling/subsets/job.hpp"

namespace rademacher {
namespace {

constexpr size_t kLookAhead = 40;  // Sorted order jumps about in memory.

inline uint64_t flags_of_step(const Steps& walk, size_t i) {
  __builtin_prefetch(walk.flags +
                     (walk.steps[lesser(i + kLookAhead, walk.count - 1)] >> kStepFlagBits));
  return walk.flags[walk.steps[i] >> kStepFlagBits];
}

// Bytes hold the sums relative to the start of a run of steps, which is short enough for them.
constexpr size_t kWalkRun = 126;
constexpr uint8_t kWalkZero = 128;
struct RunSums {
  uint8_t last[kLanes], highest[kLanes], lowest[kLanes];
};

/// Byte b of word w tests bit 8 b + w, which needs no shuffle, so the lanes come out transposed.
/// In a Plain run every step is recorded, and all go the same way.
template <bool Plain>
void walk_run(const uint64_t* flags, const uint32_t* steps, size_t count, size_t ahead,
              RunSums& out) {
  using Bytes = Vec<uint8_t>;
  constexpr size_t kVectors = kLanes / kVectorBytes;
  uint64_t tested[8];
  for (int w = 0; w < 8; ++w) tested[w] = uint64_t{0x0101010101010101} << w;
  Bytes sum[kVectors], high[kVectors], low[kVectors], bits[kVectors], falling[kVectors];
  UNROLLED for (size_t v = 0; v < kVectors; ++v) {
    sum[v] = kWalkZero, high[v] = 0, low[v] = 255;
    bits[v] = xsimd::bitwise_cast<uint8_t>(load(tested + v * kVectorBytes / 8));
    falling[v] = Plain && steps[0] & kStepRemoves ? bits[v] : Bytes(0);
  }
#pragma GCC unroll 2
  for (size_t i = 0; i < count; ++i) {
    __builtin_prefetch(flags + (steps[i + ahead] >> kStepFlagBits));
    const uint64_t flip = Plain ? 0 : -uint64_t{(steps[i] & kStepRemoves) != 0};
    const auto signs =
        xsimd::bitwise_cast<uint8_t>(Vec<uint64_t>(flags[steps[i] >> kStepFlagBits] ^ flip));
    UNROLLED for (size_t v = 0; v < kVectors; ++v) {
      sum[v] += plus_or_minus((signs & bits[v]) == falling[v]);
    }
    if (Plain || steps[i] & kStepEnds) {
      UNROLLED for (size_t v = 0; v < kVectors; ++v) {
        high[v] = max(high[v], sum[v]), low[v] = min(low[v], sum[v]);
      }
    }
  }
  UNROLLED for (size_t v = 0; v < kVectors; ++v) {
    store(out.last + v * kVectorBytes, sum[v]);
    store(out.highest + v * kVectorBytes, high[v]);
    store(out.lowest + v * kVectorBytes, low[v]);
  }
}

/// Adds and removes points, and records the subset at each step that ends a move.
inline void walk(const Steps& steps, SubsetSums& sums) {
  SubsetSums turned;
  const auto turn = [](const SubsetSums& from, SubsetSums& to) {
    for (size_t d = 0; d < kLanes; ++d) {
      const size_t lane = d % 8 * 8 + d / 8;
      to.current[lane] = from.current[d];
      to.highest[lane] = from.highest[d];
      to.lowest[lane] = from.lowest[d];
    }
  };
  turn(sums, turned);
  for (size_t start = 0; start < steps.count; start += kWalkRun) {
    const uint32_t* run = steps.steps + start;
    const size_t count = lesser(kWalkRun, steps.count - start);
    const size_t ahead = lesser(kLookAhead, steps.count - start - count);
    uint32_t all = ~0u, some = 0;
    for (size_t i = 0; i < count; ++i) all &= run[i], some |= run[i];
    RunSums bytes;
    const bool plain = all & kStepEnds && !((all ^ some) & kStepRemoves);
    (plain ? walk_run<true> : walk_run<false>)(steps.flags, run, count, ahead, bytes);
    if (some & kStepEnds) {
      for (size_t d = 0; d < kLanes; ++d) {
        const int32_t zero = turned.current[d] - kWalkZero;
        turned.highest[d] = greater(turned.highest[d], zero + bytes.highest[d]);
        turned.lowest[d] = lesser(turned.lowest[d], zero + bytes.lowest[d]);
      }
    }
    for (size_t d = 0; d < kLanes; ++d) turned.current[d] += bytes.last[d] - kWalkZero;
  }
  turn(turned, sums);
}

/// A Viterbi pass. For each count of intervals it keeps the best sum with the last one still
/// open, and the best sum of all; and the same for the negated signs.
inline void intervals(const Steps& steps, size_t count, int32_t* states, SubsetSums& sums) {
  using Sums = Vec<int32_t>;
  int32_t* group = sums.highest;
  for (size_t i = 0; i < steps.count; ++i) {
    int32_t signs[kLanes];
    expand_signs(flags_of_step(steps, i), signs);
    for (size_t d = 0; d < kLanes; ++d) group[d] += signs[d];
    if (!(steps.steps[i] & kStepEnds)) continue;
    for (size_t d = 0; d < kLanes; d += Sums::size) {
      const Sums gain = load(group + d);
      store(sums.current + d, load(sums.current + d) + gain);
      store(group + d, Sums(0));
      Sums fewer_high(0), fewer_low(0);
      for (int32_t* state = states + d; state < states + 4 * kLanes * count; state += 4 * kLanes) {
        const Sums open_high = max(load(state), fewer_high) + gain;
        const Sums open_low = min(load(state + kLanes), fewer_low) + gain;
        fewer_high = load(state + 2 * kLanes), fewer_low = load(state + 3 * kLanes);
        store(state, open_high);
        store(state + kLanes, open_low);
        store(state + 2 * kLanes, max(fewer_high, open_high));
        store(state + 3 * kLanes, min(fewer_low, open_low));
      }
    }
  }
}

}  // namespace
}  // namespace rademacher
