#include "exact/row_tables.hpp"

namespace rademacher {

RowTables::RowTables(const Reduced& problem, int padding, Baseline baseline)
    : rows(ceil_div(problem.rows, kRowGroup) * kRowGroup),
      columns_(problem.columns + padding),
      steps_(columns_ * rows),
      lowest_(rows),
      mean_(columns_) {
  double row[kMostColumns], *mean = &mean_[padding];
  // The shift may double a score, which must stay under 2^51.
  const bool shifts = baseline == Baseline::mean_row && problem.score_bound < 0x1p50 - kMostColumns;
  for (size_t r = 0; shifts && r < problem.rows; ++r) {
    expand_row(problem, r, row);
    for (int j = 0; j < problem.columns; ++j) mean[j] += row[j];
  }
  for (double& sum : mean_) sum = std::trunc(sum / double(problem.rows));
  for (size_t r = 0; r < rows; ++r) {
    expand_row(problem, std::min(r, problem.rows - 1), row);
    double size = 0;
    for (int j = 0; j < problem.columns; ++j) {
      const double entry = row[j] - mean[j];
      steps_[(j + padding) * rows + r] = 2 * entry;
      lowest_[r] -= entry;
      size += std::abs(entry);
    }
    score_bound = std::max(score_bound, size);
  }
}

int128 RowTables::baseline_total(std::uint64_t first, int bits) const {
  double score = 0;
  for (int j = bits; j < columns_; ++j) score += first >> j & 1 ? mean_[j] : -mean_[j];
  return int128(std::int64_t(score)) * power_of_two(bits);
}

PrefixWalk RowTables::walk(std::uint64_t first, int step_bits, double* scores) const {
  score(first, scores);
  double baseline = 0;
  for (int j = 0; j < columns_; ++j) baseline += first >> j & 1 ? mean_[j] : -mean_[j];
  return {.rows = rows,
          .steps = steps_.data(),
          .scores = scores,
          .step_bits = step_bits,
          .baseline_row = mean_.data(),
          .baseline = baseline};
}

std::vector<std::int64_t> RowTables::baseline_gains(int bits) const {
  std::vector<std::int64_t> table(power_of_two(bits));
  for_each_gain(bits, [&](size_t signs, size_t parent, int j) {
    table[signs] = table[parent] + 2 * std::int64_t(mean_[j]);
  });
  return table;
}

void RowTables::score(std::uint64_t signs, double* scores) const {
  std::copy(lowest_.begin(), lowest_.end(), scores);
  move(0, signs, scores);
}

void RowTables::move(std::uint64_t from, std::uint64_t to, double* __restrict scores) const {
  for (int j = 0; j < columns_; ++j) {
    if (!((from ^ to) >> j & 1)) continue;
    const double direction = to >> j & 1 ? 1 : -1, *gains = &steps_[j * rows];
    for (size_t r = 0; r < rows; ++r) scores[r] += direction * gains[r];
  }
}

}  // namespace rademacher
