// The reduced rows, column by column, as the kernels that skip rows and their pilot read them.
#pragma once

#include <vector>

#include "exact/reduce.hpp"
#include "exact/walk_job.hpp"

namespace rademacher {

/// What scores are measured from. From the mean row they do not all rise and fall together, so one
/// threshold suits every sign vector. A threshold that the caller sets needs zero.
enum class Baseline { mean_row, zero };

/// Calls use(signs, parent, j) for each choice of `bits` signs but the first. The parent, which
/// came earlier, differs only in that sign j is -1.
template <class Use>
void for_each_gain(int bits, Use use) {
  for (size_t signs = 1; signs >> bits == 0; ++signs) {
    use(signs, signs & (signs - 1), __builtin_ctzll(signs));
  }
}

class RowTables {
 public:
  /// `padding` columns of zeros come first, for a problem smaller than a kernel's tile. The last
  /// row is repeated to fill its group.
  RowTables(const Reduced& problem, int padding, Baseline baseline);

  /// Each row's score for one sign vector.
  void score(std::uint64_t signs, double* scores) const;
  /// Changes scores from one sign vector to another.
  void move(std::uint64_t from, std::uint64_t to, double* scores) const;
  /// What each row gains when this column's sign turns to +1.
  const double* steps(int column) const { return &steps_[column * rows]; }
  /// Calls use(signs, gain) with what a row gains over all -1, for each choice of up to 9 signs.
  template <class Use>
  void each_gain(size_t row, int first_column, int bits, Use use) const {
    double gains[1 << 9];
    use(0, gains[0] = 0);
    for_each_gain(bits, [&](size_t signs, size_t parent, int j) {
      use(signs, gains[signs] = gains[parent] + steps(first_column + j)[row]);
    });
  }

  bool has_baseline() const {
    return std::any_of(mean_.begin(), mean_.end(), [](double entry) { return entry != 0; });
  }
  /// The baseline's gains for each choice of the lowest signs.
  std::vector<std::int64_t> baseline_gains(int bits) const;
  /// The baseline's scores, summed over a chunk: what a kernel's total for that chunk lacks.
  int128 baseline_total(std::uint64_t first, int bits) const;

  /// Starts a walk at a sign vector, in the caller's scratch `scores`.
  PrefixWalk walk(std::uint64_t first, int step_bits, double* scores) const;

  const size_t rows;
  double score_bound = 1;  ///< No score is larger in size.

 private:
  const int columns_;
  std::vector<double> steps_, lowest_, mean_;
};

}  // namespace rademacher
