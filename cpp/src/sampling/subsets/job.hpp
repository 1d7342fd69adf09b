// What the kernels for classes of subsets take. Bit d of flags[i] is the sign of point i in draw d.
#pragma once

#include "sampling/sign_kernel.hpp"

namespace rademacher {

constexpr std::uint32_t kStepEnds = 1, kStepRemoves = 2;
constexpr int kStepFlagBits = 2;
struct Steps {
  const std::uint64_t* flags;
  const std::uint32_t* steps;  // point << kStepFlagBits | kStepRemoves | kStepEnds
  size_t count;
};
struct SubsetSums {
  std::int32_t current[kLanes], highest[kLanes], lowest[kLanes];
};
struct RectangleJob {
  Steps rising;               // The points from one height up; a step ends each height.
  const std::uint32_t* leaf;  // Per point: the rank of its x.
  size_t leaves;              // A power of two.
  std::int16_t* tree;         // Scratch, kTreeNodeLanes for each of 2 * leaves nodes.
  SubsetSums* sums;
};
constexpr size_t kTreeNodeLanes = 7 * kLanes;

struct SubsetKernel {
  void (*walk)(const Steps&, SubsetSums&);
  /// `states` has 4 * kLanes sums for each interval, and `sums.highest` the open group's.
  void (*intervals)(const Steps&, size_t intervals, std::int32_t* states, SubsetSums& sums);
  void (*rectangles)(const RectangleJob&);
  static const SubsetKernel sse2, avx2, avx512, neon;
};

}  // namespace rademacher
