// A Gram matrix, checked and held as a symmetric lower triangle.
#pragma once

#include <vector>

#include "input/cholesky.hpp"
#include "run/chunks.hpp"
#include "support.hpp"

namespace rademacher {

struct Indefinite : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

struct Gram {
  /// Refuses a matrix that is not square, finite and symmetric up to rounding.
  Gram(const MatrixView& view, Monitor& monitor);

  /// For a copy that is filled in from its saved members.
  explicit Gram(std::size_t point_count) : points(point_count) {}

  /// Throws Indefinite if an eigenvalue is further below zero than rounding explains.
  void check_definite(Monitor& monitor) const;

  double at(std::size_t row, std::size_t column) const {
    return triangle[triangle_start(std::max(row, column)) + std::min(row, column)];
  }

  std::size_t points;
  /// Everything below is divided by 4^root_exponent, which brings the largest entry near 1.
  int root_exponent = 0;
  std::vector<double> triangle;
  double absolute_sum = 0, largest_row_sum = 0;
  double eigenvalue_bound = 0;  ///< No eigenvalue is larger.
};

void check_radius(double radius);

}  // namespace rademacher
