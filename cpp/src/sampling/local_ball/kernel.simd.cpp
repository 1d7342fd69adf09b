// The supremum over a localised ball. See "Localised ball" in docs/derivations.md.
//
// The sum's slope in u is the sum of z^2 e (e - 1) / (e + u)^2, which changes sign at most once, so
// bisection on log u cannot be misled. Draws lie across the lanes, and each lane does the same
// arithmetic, so no instruction set changes a bit.
#include "sampling/local_ball/job.hpp"
#include "simd/simd.hpp"

namespace rademacher {
namespace {

void bisect_least_sums(double* squares, const double* ratios, size_t directions, double* sums) {
  using Doubles = Vec<double>;
  // Beyond these values of u the sum falls by under 1e-13 of itself. After so many halvings of
  // log u, it is within 1e-10 of its least.
  constexpr double kWidestRatio = 0x1p44;
  constexpr int kHalvings = 22;
  constexpr size_t kVectors = kLocalDraws / Doubles::size;

  for (size_t i = 0; i < directions; ++i) {
    for (size_t d = 0; d < kLocalDraws; ++d) squares[i * kLocalDraws + d] *= ratios[i];
  }
  Doubles u[kVectors];
  UNROLLED for (auto& each : u) each = 1.0;
  double step = kWidestRatio;
  for (int halving = 0; halving < kHalvings; ++halving) {
    Doubles slope[kVectors];
    UNROLLED for (auto& each : slope) each = 0.0;
    for (size_t i = 0; i < directions; i += kLocalDirections) {
      UNROLLED for (size_t v = 0; v < kVectors; ++v) {
        // Four terms over a common denominator take one division.
        Doubles top[kLocalDirections], bottom[kLocalDirections];
        UNROLLED for (size_t k = 0; k < kLocalDirections; ++k) {
          const Doubles sum = u[v] + ratios[i + k];
          top[k] = load(squares + (i + k) * kLocalDraws + v * Doubles::size) * (ratios[i + k] - 1);
          bottom[k] = sum * sum;
        }
        const Doubles left = bottom[0] * bottom[1], right = bottom[2] * bottom[3];
        slope[v] += ((top[0] * bottom[1] + top[1] * bottom[0]) * right +
                     (top[2] * bottom[3] + top[3] * bottom[2]) * left) /
                    (left * right);
      }
    }
    step = __builtin_sqrt(step);
    UNROLLED for (size_t v = 0; v < kVectors; ++v) u[v] *=
        select(slope[v] < 0.0, Doubles(step), Doubles(1 / step));
  }
  UNROLLED for (size_t v = 0; v < kVectors; ++v) {
    Doubles sum(0.0);
    for (size_t i = 0; i < directions; ++i)
      sum += load(squares + i * kLocalDraws + v * Doubles::size) / (u[v] + ratios[i]);
    store(sums + v * Doubles::size, sum * (u[v] + 1.0));
  }
}

}  // namespace

const LocalBallKernel LocalBallKernel::RADEMACHER_ISA = {bisect_least_sums};

}  // namespace rademacher
