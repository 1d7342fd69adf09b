// Columns that are equal up to sign, whose signs therefore act through one binomial sum.
#pragma once

#include <optional>
#include <vector>

#include "input/matrix.hpp"

namespace rademacher {

struct ColumnGroups {
  /// One centred column for each group, in the matrix's `unit`.
  std::vector<std::vector<double>> columns;
  std::vector<std::size_t> sizes;
};

/// Gives up as soon as the groups' sums could take more than `most_outcomes` joint values.
std::optional<ColumnGroups> group_columns(const Matrix& matrix, double most_outcomes,
                                          Monitor& monitor);

}  // namespace rademacher
