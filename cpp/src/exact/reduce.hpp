// From a caller's matrix to the smallest integer matrix with the same complexity.
#pragma once

#include <vector>

#include "input/matrix.hpp"

namespace rademacher {

/// A sign vector's index, and the total over all of them, must fit 64 and 128 bits.
constexpr int kMostColumns = 62;

struct Reduced {
  std::size_t points = 0;  ///< The original number of columns, which divides the result.
  std::size_t rows = 0;
  int columns = 0;
  /// How many signs are enumerated. If the rows are closed under negation, the last stays at -1.
  int sign_bits = 0;
  /// One of these holds the rows: as +1 and -1, or as integers in row-major order.
  std::vector<std::uint64_t> bits;
  std::vector<double> values;
  double score_bound = 0;  ///< No score is larger in size. It is under 2^51.
  /// A score, times factor * 2^exponent, is in the units of the input.
  std::uint64_t factor = 1;
  int exponent = 0;
  bool rational = false;     ///< Whether nothing was rounded.
  double largest_entry = 0;  ///< In size, and in the units of the input.
};

/// Whether a class is taken as it stands, or joined with its negation.
enum class Negations { as_given, added };

/// The matrix may have kMostColumns that vary.
Reduced reduce(const Matrix& matrix, Negations negations, Monitor& monitor);

/// Row `row` as integers, whichever way the problem holds it.
void expand_row(const Reduced& problem, std::size_t row, double* out);

/// Keeps every row, in the given order, for the complexities of the leading rows.
Reduced reduce_in_order(const Matrix& matrix, const std::size_t* order, Monitor& monitor);

}  // namespace rademacher
