#include "input/gram.hpp"

#include "input/sources.hpp"
#include "simd/dispatch.hpp"

namespace rademacher {
namespace {

// Shares of the largest entry and eigenvalue. Single precision leaves errors near a tenth of each.
constexpr double kAsymmetryTolerance = 2e-5, kEigenvalueTolerance = 1e-6;
// The mirror entries of a square block this wide stay in L1.
constexpr size_t kBlock = 32;

/// Fills the triangle with the mean of each entry and its mirror, and gives the largest.
template <class Source>
double symmetrise(const Source& source, std::vector<double>& triangle, Monitor& monitor) {
  const size_t points = source.view.rows;
  double largest = 0, worst = 0;
  size_t worst_row = 0, worst_column = 0;
  for (size_t top = 0; top < points; top += kBlock) {
    monitor.poll();
    const size_t bottom = std::min(points, top + kBlock);
    triangle.resize(triangle_start(bottom));
    for (size_t left = 0; left <= top; left += kBlock) {
      for (size_t r = top; r < bottom; ++r) {
        for (size_t c = left; c < std::min(r + 1, left + kBlock); ++c) {
          const auto below = source.at(r, c), above = source.at(c, r);
          if (!is_usable(below) || !is_usable(above)) {
            check_entry(above, c, r);
            check_entry(below, r, c);
          }
          const double mean = (double(below) + double(above)) / 2;
          const double asymmetry = std::abs(double(below) - double(above));
          triangle[triangle_start(r) + c] = mean;
          largest = std::max(largest, std::abs(mean));
          if (asymmetry <= worst) continue;
          worst = asymmetry;
          worst_row = r;
          worst_column = c;
        }
      }
    }
  }
  if (worst > kAsymmetryTolerance * largest) {
    refuse("the Gram matrix is not symmetric: K[", worst_row, ", ", worst_column, "] is ",
           double(source.at(worst_row, worst_column)), " but K[", worst_column, ", ", worst_row,
           "] is ", double(source.at(worst_column, worst_row)), ".");
  }
  return largest;
}

}  // namespace

Gram::Gram(const MatrixView& view, Monitor& monitor) : points(view.rows) {
  if (view.rows != view.columns) {
    refuse("a Gram matrix must be square; got ", view.rows, " x ", view.columns, ".");
  }
  triangle.reserve(triangle_start(points));
  const double largest =
      with_source(view, [&](const auto& source) { return symmetrise(source, triangle, monitor); });
  root_exponent = exponent_above(std::sqrt(largest));
  const Scale scale(-2 * root_exponent);

  std::vector<double> row_sums(points);
  double square_sum = 0;
  for (size_t r = 0; r < points; ++r) {
    monitor.poll();
    double* row = &triangle[triangle_start(r)];
    double sum = 0;
    for (size_t c = 0; c <= r; ++c) {
      const double entry = scale(row[c]);
      row[c] = std::abs(entry) < kNegligibleEntry ? 0 : entry;
      row_sums[c] += std::abs(row[c]);
      sum += std::abs(row[c]);
      square_sum += (c == r ? 1 : 2) * row[c] * row[c];
    }
    row_sums[r] = sum;
  }
  for (double sum : row_sums) {
    absolute_sum += sum;
    largest_row_sum = std::max(largest_row_sum, sum);
  }
  eigenvalue_bound = std::min(largest_row_sum, std::sqrt(square_sum));
}

void Gram::check_definite(Monitor& monitor) const {
  if (eigenvalue_bound == 0) return;
  const CholeskyKernel& cholesky = kernel<CholeskyKernel>();
  const Buffer<double> factor(triangle.size()), panel(points * cholesky.panel_rows);
  for (size_t first = 0; first < points; first += cholesky.panel_rows) {
    monitor.poll();
    const size_t end = std::min(points, first + cholesky.panel_rows);
    std::copy(triangle.data() + triangle_start(first), triangle.data() + triangle_start(end),
              factor.data() + triangle_start(first));
    for (size_t r = first; r < end; ++r) {
      factor[triangle_start(r) + r] += kEigenvalueTolerance * eigenvalue_bound;
    }
    if (!cholesky.factor(factor.data(), first, end - first, panel.data())) {
      throw Indefinite("the Gram matrix is indefinite: it has a negative eigenvalue.");
    }
  }
}

void check_radius(double radius) {
  if (!(radius >= 0 && std::isfinite(radius))) {
    refuse("radius must be finite and at least 0; got ", radius, ".");
  }
}

}  // namespace rademacher
