// What the kernel for localised balls takes.
#pragma once

#include "simd/types.hpp"

namespace rademacher {

/// The kernel solves for this many draws at once, and takes the directions in fours.
constexpr size_t kLocalDraws = 16, kLocalDirections = 4;
/// A ratio this large acts as an infinite one, and four such denominators still multiply.
constexpr double kLargestRatio = 1e30;

struct LocalBallKernel {
  /// For each draw, the least over u > 0 of the sum of (1 + u) z^2 e / (e + u). `squares` holds z^2
  /// as [direction][draw], and is overwritten. `ratios` holds each e.
  void (*least_sums)(double* squares, const double* ratios, size_t directions, double* sums);
  static const LocalBallKernel sse2, avx2, avx512, neon;
};

}  // namespace rademacher
