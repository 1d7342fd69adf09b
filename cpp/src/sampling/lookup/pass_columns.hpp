// One pass of columns for the look-up kernel, turned so that a tile's rows lie across the lanes.
#pragma once

#include "sampling/lookup/real_lines.hpp"

namespace rademacher {
namespace {

template <class Lane, size_t Rows>
class PassColumns {
 public:
  /// The sums when every sign is -1, and what each column adds by turning to +1.
  alignas(64) Lane start[Rows], gains[kPassColumns][Rows];

  void read(const LookupJob& job, size_t first, size_t count) {
    if constexpr (sizeof(Lane) == 1) {
      read_bits(job, first, count);
    } else {
      job.reals.single ? read_reals<float>(job.reals, first, count)
                       : read_reals<double>(job.reals, first, count);
    }
    for (size_t c = count; c < kPassColumns; ++c) {
      UNROLLED for (size_t r = 0; r < Rows; r += kWidth) store(gains[c] + r, Vec<Lane>(0));
    }
  }

 private:
  static constexpr size_t kWidth = Vec<Lane>::size;

  void read_bits(const LookupJob& job, size_t first, size_t count) {
    // A short tile is filled with its last row, which changes no extreme.
    uint8_t padded[kPassColumns / 8][Rows];
    const uint8_t* bytes = job.bits + first / 8 * job.bit_stride;
    size_t stride = job.bit_stride;
    if (job.tile_rows < Rows) {
      for (size_t byte = 0; byte * 8 < count; ++byte, bytes += stride) {
        std::memset(padded[byte], bytes[job.tile_rows - 1], Rows);
        std::memcpy(padded[byte], bytes, job.tile_rows);
      }
      bytes = padded[0], stride = Rows;
    }
    for (size_t r = 0; r < Rows; r += kWidth) {
      Vec<Lane> agreements(0);
      for (size_t byte = 0; byte * 8 < count; ++byte) {
        const auto eight = load(bytes + byte * stride + r);
        UNROLLED for (size_t bit = 0; bit < 8; ++bit) {
          const auto clear = (eight & uint8_t(1 << bit)) == uint8_t(0);
          agreements = incr_if(agreements, clear);
          store(gains[byte * 8 + bit] + r, plus_or_minus(clear));
        }
      }
      store(start + r, agreements - Lane(-count % 8));  // The last byte's spare bits are clear.
    }
  }

  template <class Real>
  void read_reals(const RealPanel& panel, size_t first, size_t count) {
    const RealLines<Real> source(panel);
    if (panel.rows) {
      alignas(64) Lane lines[Rows][kPassColumns];
      if (count < kPassColumns) std::memset(lines, 0, sizeof lines);
      for (size_t r = 0; r < Rows; ++r) {
        count == kPassColumns ? source.row(r, Rows, first, kPassColumns, lines[r])
                              : source.row(r, Rows, first, count, lines[r]);
      }
      for (size_t c = 0; c < count; c += kWidth) {
        for (size_t r = 0; r < Rows; r += kWidth)
          transpose(lines[r] + c, kPassColumns, gains[c] + r, Rows);
      }
    } else {
      for (size_t c = 0; c < count; ++c) source.template column<Rows>(first + c, gains[c]);
    }
    Vec<Lane> sums[Rows / kWidth];
    UNROLLED for (auto& sum : sums) sum = 0;
    for (size_t c = 0; c < count; ++c) {
      UNROLLED for (size_t r = 0; r < Rows; r += kWidth) {
        const auto entries = load(gains[c] + r);
        sums[r / kWidth] -= entries;
        store(gains[c] + r, entries + entries);
      }
    }
    UNROLLED for (size_t r = 0; r < Rows; r += kWidth) store(start + r, sums[r / kWidth]);
  }
};

}  // namespace
}  // namespace rademacher
