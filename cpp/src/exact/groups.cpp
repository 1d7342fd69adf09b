#include "exact/groups.hpp"

namespace rademacher {
namespace {

constexpr std::size_t kRowsTriedFirst = 4096;

/// Groups the columns by their entries in every so many rows.
std::optional<ColumnGroups> group_by_rows(const Matrix& matrix, std::size_t step,
                                          double most_outcomes, Monitor& monitor) {
  std::vector<std::size_t> rows;
  for (std::size_t r = 0; r < matrix.rows; r += step) rows.push_back(r);
  std::vector<double> column(rows.size());
  ColumnGroups groups;
  double outcomes = 1;
  for (std::size_t c = 0; c < matrix.columns; ++c) {
    if (matrix.extent(c) == 0) continue;
    monitor.poll();
    matrix.read(rows.data(), rows.size(), c, 1, column.data());
    const double middle = matrix.origin == Origin::zero ? 0 : matrix.unit(matrix.extent(c)) / 2;
    double sign = 0;  // Makes the first entry that is not zero positive.
    for (double& entry : column) {
      entry = matrix.unit(entry) - middle;
      if (sign == 0 && entry != 0) sign = entry > 0 ? 1 : -1;
      entry *= sign;
    }
    const std::size_t group =
        std::find(groups.columns.begin(), groups.columns.end(), column) - groups.columns.begin();
    if (group == groups.sizes.size()) {
      groups.columns.push_back(column);
      groups.sizes.push_back(0);
    }
    const auto size = double(++groups.sizes[group]);
    outcomes *= (size + 1) / size;
    if (outcomes > most_outcomes) return std::nullopt;
  }
  return groups;
}

}  // namespace

std::optional<ColumnGroups> group_columns(const Matrix& matrix, double most_outcomes,
                                          Monitor& monitor) {
  // More rows only split groups, so a few mostly rule them out without copying whole columns.
  const std::size_t step = matrix.rows / kRowsTriedFirst;
  if (step > 1 && !group_by_rows(matrix, step, most_outcomes, monitor)) return std::nullopt;
  return group_by_rows(matrix, 1, most_outcomes, monitor);
}

}  // namespace rademacher
