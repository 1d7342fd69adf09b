// Reads a panel of floats or doubles onto the grid, a contiguous line at a time.
#pragma once

#include "sampling/lookup/job.hpp"
#include "simd/simd.hpp"

namespace rademacher {
namespace {

template <class Real>
class RealLines {
 public:
  explicit RealLines(const RealPanel& panel) : panel_(panel) {}

  /// Columns from `first` on, of the tile's row `r`. The tile has `rows` rows.
  template <class Lane>
  [[gnu::always_inline]] void row(size_t r, size_t rows, size_t first, size_t count,
                                  Lane* __restrict out) const {
    const Real *line = data() + std::ptrdiff_t(panel_.rows[r]) * panel_.stride + first,
               *from = origins() + first;
    fetch_later(line, count, rows * panel_.stride);
    for (size_t c = 0; c < count; ++c) out[c] = Lane(on_grid(line[c], from[c]));
  }

  template <size_t Rows, class Lane>
  [[gnu::always_inline]] void column(size_t c, Lane* __restrict out) const {
    const Real* line = data() + std::ptrdiff_t(c) * panel_.stride;
    fetch_later(line, Rows, 2 * Rows);
    const double origin = origins()[c];
#pragma GCC unroll 1  // Unrolled first, the loop would not be vectorised.
    for (size_t r = 0; r < Rows; ++r) out[r] = Lane(on_grid(line[r], origin));
  }

 private:
  const Real* data() const { return static_cast<const Real*>(panel_.data); }
  const Real* origins() const {
    static constexpr Real kZeros[kPanelColumns] = {};
    return panel_.origins ? static_cast<const Real*>(panel_.origins) : kZeros;
  }
  double on_grid(double entry, double origin) const {
    return (entry - origin) * panel_.scale[0] * panel_.scale[1] + kRounder - kRounder;
  }

  /// Starts to fetch what a later tile will read in this place. It may lie past the matrix.
  static void fetch_later(const Real* line, size_t length, size_t distance) {
    const auto later = reinterpret_cast<std::uintptr_t>(line) + distance * sizeof(Real);
    for (size_t byte = 0; byte < length * sizeof(Real); byte += 64) {
      __builtin_prefetch(reinterpret_cast<const void*>(later + byte), 0, 2);
    }
  }

  const RealPanel panel_;
};

}  // namespace
}  // namespace rademacher
