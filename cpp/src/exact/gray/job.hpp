// What the Gray-code kernel takes.
#pragma once

#include "exact/suprema_block.hpp"

namespace rademacher {

constexpr int kGrayMostSteps = 12;
struct GrayJob {
  const double* rows;
  size_t row_count;  // At most GrayLanes::block_rows.
  int columns;
  int chunk_bits;  // The low signs, which vary. At most tile_bits + kGrayMostSteps.
  std::uint64_t first;
  void* best;  // The running supremum of each sign vector, padded to a whole tile.
  bool fresh;  // Whether `best` holds nothing yet.
};
struct GrayLanes {
  int tile_bits;
  size_t block_rows;
  void (*raise)(const GrayJob&);
};

struct GrayKernel {
  GrayLanes lanes[kLaneSizes];
  static const GrayKernel sse2, avx2, avx512, neon;
};

}  // namespace rademacher
