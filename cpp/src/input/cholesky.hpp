// What the Cholesky kernel takes.
#pragma once

#include "simd/types.hpp"

namespace rademacher {

/// Entries this far under the largest cannot affect a result. They are dropped, before products of
/// them become slow subnormal numbers.
constexpr double kNegligibleEntry = 1e-100;

/// Where a row starts in a packed lower triangle.
static constexpr size_t triangle_start(size_t row) { return row * (row + 1) / 2; }

struct CholeskyKernel {
  size_t panel_rows;
  /// Factors rows from `first` on of a packed lower triangle, in place. False if a pivot fails.
  bool (*factor)(double* triangle, size_t first, size_t count, double* panel);
  static const CholeskyKernel sse2, avx2, avx512, neon;
};

}  // namespace rademacher
