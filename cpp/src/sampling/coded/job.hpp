// What the kernel for coded draws takes. A "line" is 64 bytes: one lane for each row of a tile.
#pragma once

#include "sampling/lookup/job.hpp"

namespace rademacher {

constexpr size_t kLineBytes = 64;
constexpr int kLeastTableBits = 3, kMostTableBits = 12;
/// A point's cell in a batch: its low bits, as many as the table has.
using Code = std::uint16_t;

/// Each draw keeps this many partial sums of squares, so that all vector widths add alike.
constexpr size_t kSquareLanes = 8;

/// Points sorted by cell, so that a cell is summed in registers and written once. The cells go in
/// fours with about as many points each. A four is its depth, its cells, and then `depth` times a
/// point for each cell. Cells and points are named by their lines' offsets, in units of kOffsetUnit
/// bytes, and a line of zeros fills the gaps.
using Offset = std::uint16_t;
constexpr size_t kOffsetUnit = 8, kCellsAtOnce = 4;

struct CodedLanes {
  size_t tile_rows, lane_bytes;
  size_t extreme_bytes;  ///< What `keep_extremes` holds for each draw.

  /// Writes a line for each column: the entries on the grid, less that column's whole `shift`.
  void (*pack_reals)(const RealPanel&, size_t columns, const double* shifts, void* lines);
  /// The same, as +1 and -1, from bytes of [column / 8][stride] of which `rows` belong to the tile.
  void (*pack_bits)(const std::uint8_t* bytes, size_t stride, size_t rows, size_t columns,
                    void* lines);
  /// Adds each line into its cell.
  void (*scatter)(const void* lines, const Code* codes, size_t count, void* table);
  /// The same from sorted points. A `fresh` table is overwritten, so it need not be clear.
  void (*gather)(const void* lines, const Offset* sorted, int bits, void* table, bool fresh);

  /// Turns a table into the scores of all its draws.
  void (*transform)(void* table, int bits);
  /// These two fold the scores into running totals instead, and spoil the table.
  void (*keep_extremes)(void* table, int bits, void* extremes, bool fresh);
  void (*add_squares)(void* table, int bits, double* sums);
  /// Widens each draw's highest and lowest by those that were kept.
  void (*read_extremes)(const void* extremes, int bits, double* highest, double* lowest);
  /// As the look-up kernel's, on a transformed table.
  void (*note_extremes)(const ExtremesJob&);
};

struct CodedKernel {
  CodedLanes shorts, ints, doubles;
  /// The codes of points from 4 * first_word on. It writes a multiple of four.
  void (*make_codes)(std::uint64_t key, size_t first_word, size_t count, int bits, Code* codes);
  static const CodedKernel sse2, avx2, avx512, neon;
};

}  // namespace rademacher
