// What the distance transform takes.
#pragma once

#include "exact/suprema_block.hpp"

namespace rademacher {

constexpr int kLeafBits = 9;          // A leaf of the table, 32 KB at most, stays in L1.
constexpr size_t kLeafPadding = 192;  // Keeps leaves from competing for the same cache sets.
constexpr std::uint8_t kEmptyCell = 253;
struct DistanceJob {
  // Per row, grouped by leaf: its cell's byte offset << 16 | its pattern's, and its other bits.
  const std::uint32_t *slots, *prefix_low, *prefix_high;
  const std::uint32_t* leaf_starts;
  const std::uint8_t* patterns;  // The distance from each value of the lane bits to each lane.
  int cell_bits, step_bits;
  std::uint64_t first_prefix;
  std::uint32_t* distances;  // Scratch, one per row.
  std::uint8_t* table;       // Full of kEmptyCell, before and after.
  int columns;
  Sink* sink;  // If set, it gets each supremum, and no sum is made.
};

struct DistanceKernel {
  std::uint64_t (*run)(const DistanceJob&);
  static const DistanceKernel sse2, avx2, avx512, neon;
};

}  // namespace rademacher
