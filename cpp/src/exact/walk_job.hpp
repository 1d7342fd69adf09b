// A walk over the high signs, the "prefix", that keeps each row's score up to date.
#pragma once

#include "simd/types.hpp"

namespace rademacher {

constexpr size_t kRowGroup = 32;

struct PrefixWalk {
  size_t rows;          // A multiple of kRowGroup.
  const double* steps;  // [column][row]: what a score gains when that sign turns to +1.
  double* scores;       // Each row's score for the first sign vector. Overwritten.
  int step_bits;
  // The row that scores are measured from, and its own score for the first sign vector.
  const double* baseline_row;
  double baseline;
};

}  // namespace rademacher
