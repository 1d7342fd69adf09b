// What the threshold scatter takes.
#pragma once

#include "exact/suprema_block.hpp"
#include "exact/walk_job.hpp"

namespace rademacher {

constexpr int kScatterIndexBits = 10, kScatterLineBits = 3;
constexpr size_t kScatterLine = 1 << kScatterLineBits;
constexpr size_t kScatterBuckets = 64;

/// In the widest lanes a gain is shifted up by kScatterIndexBits, so that an entry can be added
/// whole, cell and all. The `void` tables hold lanes of such gains.
struct ScatterJob {
  PrefixWalk walk;
  int cell_bits, low_bits;
  const void* patterns;  // [row][lane]
  // [row][rank], by descending gain, with the cell in the low bits. For narrow lanes the gain is
  // repeated through the high 32 bits, and the cell is given by its first lane.
  const std::int64_t* entries;
  // A row's score * slope + offset is its bucket, and [bucket][row] says how many of its lines
  // may reach the threshold.
  const double *slopes, *offsets;
  const std::uint16_t* depths;
  const void *low_gains, *high_gains;  // [half of the lane and cell bits][row]
  const std::int64_t* baseline_gains;  // Per sign vector of the table. Null if all are 0.
  double threshold;
  bool skips_low;             // Whether the sink needs no supremum under the threshold.
  Sink* sink;                 // If set, it gets the suprema, and no sum is made.
  void *cells, *keys;         // Scratch: a vector per cell, and 16 bytes per row.
  std::uint32_t* row_depths;  // Scratch, per row.
};

struct ScatterKernel {
  int128 (*run[kLaneSizes])(const ScatterJob&);
  static const ScatterKernel sse2, avx2, avx512, neon;
};

}  // namespace rademacher
