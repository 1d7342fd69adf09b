// The counts behind step-down p-values, over all sign vectors.
#pragma once

#include <vector>

#include "input/matrix.hpp"

namespace rademacher {

/// Rows with a threshold each, in the order in which the thresholds rise.
struct StepDownProblem {
  const Matrix& rows;        ///< From the origin zero.
  const double* thresholds;  ///< For signs . row, not divided by the number of points.
  bool two_sided;            ///< Whether the sizes of the scores are compared.
};

/// The predicted seconds on one thread with vectors of this width.
double step_down_seconds(size_t rows, size_t points, double vector_bytes);

/// For each row, the sign vectors for which it or an earlier row reaches its threshold.
std::vector<std::uint64_t> count_step_down(const StepDownProblem& problem, const Control& control);

}  // namespace rademacher
