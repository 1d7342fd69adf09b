// What the look-up kernel takes.
#pragma once

#include "simd/types.hpp"

namespace rademacher {

constexpr size_t kPassColumns = 32;
constexpr size_t kPanelColumns = 7 * kPassColumns;  // Agreements on so many columns fit a byte.
constexpr int kNarrowEntryBits = 23;                // And so many entries this large fit 32 bits.
/// A panel of floats or doubles. Either its rows or its columns are contiguous.
struct RealPanel {
  const void* data;
  bool single;
  const size_t* rows;     // If rows are contiguous, which ones the tile holds. Otherwise null.
  std::ptrdiff_t stride;  // In entries, between the contiguous lines.
  const void* origins;    // Per column. Null means zero.
  double scale[2];        // Applied before rounding.
};
struct LookupJob {
  RealPanel reals;           // Or else
  const std::uint8_t* bits;  // [column / 8][bit_stride], from the tile's first row on.
  size_t bit_stride, tile_rows, columns;
  const std::uint32_t* signs;  // [pass][draw]
  size_t draws;
  void* partial;  // Scratch, [draw][tile row].
  void* scores;   // [draw][tile row]
  bool fresh;     // Whether `scores` holds nothing yet.
};
struct ExtremesJob {
  const void* scores;
  size_t draws, first_row;
  double *highest, *lowest;    // Per draw, over all rows so far.
  std::int64_t *best, *worst;  // Optional, per draw: the first rows that attain those.
  int128* widening;  // Optional, per row: what it adds to highest - lowest, over the draws.
};
struct SparseRow {
  const std::int64_t* columns;
  const double* entries;
  size_t count;
};
struct LookupLanes {
  size_t tile_rows, lane_bytes, score_bytes;
  void (*accumulate)(const LookupJob&);
  void (*extremes)(const ExtremesJob&);
  /// Lists the draws for which some score of a tile, or its size, is at least the draw's floor.
  size_t (*reaching)(const void* scores, size_t draws, const double* floors, bool two_sided,
                     std::uint32_t* found);
};

struct LookupKernel {
  LookupLanes short_bits, long_bits, rough, narrow, wide;
  /// A row's scores for 64 draws, `stride` apart. Bit d of flags[i] is point i's sign in draw d.
  void (*score_sparse_row)(const SparseRow&, const std::uint64_t* flags, double* scores,
                           size_t stride);
  static const LookupKernel sse2, avx2, avx512, neon;
};

}  // namespace rademacher
