// The outer loop of the kernels that skip most rows for each sign vector.
#pragma once

#include "exact/walk_job.hpp"
#include "simd/simd.hpp"

namespace rademacher {
namespace {

/// Calls visit(the baseline's score) with the walk's scores at each value of the signs from
/// `first_column` on.
template <class Visit>
void for_each_prefix(const PrefixWalk& walk, int first_column, Visit visit) {
  double baseline = walk.baseline;
  for (uint64_t step = 0;; ++step) {
    visit(int64_t(baseline));
    const GrayFlip flip(step);
    if (flip.bit == walk.step_bits) return;
    const double* __restrict gains = walk.steps + (first_column + flip.bit) * walk.rows;
    double* __restrict scores = walk.scores;
    const double direction = flip.turns_on ? 1 : -1;
    for (size_t r = 0; r < walk.rows; ++r) scores[r] += direction * gains[r];
    baseline += 2 * direction * walk.baseline_row[first_column + flip.bit];
  }
}

}  // namespace
}  // namespace rademacher
