// A Cholesky factorisation, which is how the core tells a Gram matrix from an indefinite one.
//
// A panel of rows lies across the lanes, and is solved against the finished rows four at a time.
// Only the verdict is kept, and its tolerance is far above any difference in rounding.
#include "input/cholesky.hpp"
#include "simd/simd.hpp"

namespace rademacher {
namespace {

/// Fused where the processor allows, which frees the register that the product would take.
inline Vec<double> less_product(Vec<double> sum, Vec<double> a, Vec<double> b) {
#if defined(RADEMACHER_ISA_avx2)
  return _mm256_fnmadd_pd(a, b, sum);
#else
  return fnma(a, b, sum);
#endif
}

struct Cholesky {
  static constexpr size_t kVectors = 3, kWidth = Vec<double>::size, kRows = kVectors * kWidth;

  /// Subtracts columns `known` up to `column`, weighted by finished rows, from the next Count.
  template <size_t Count, class Weight>
  static void eliminate(double* panel, size_t known, size_t column, Weight weight) {
    Vec<double> rest[Count][kVectors];
    double* target = panel + column * kRows;
    const auto each = [&](auto visit) {
      UNROLLED for (size_t c = 0; c < Count; ++c) {
        UNROLLED for (size_t v = 0; v < kVectors; ++v) visit(rest[c][v], c, v * kWidth);
      }
    };
    each([&](auto& sum, size_t c, size_t lane) { sum = load(target + c * kRows + lane); });
    for (size_t k = known; k < column; ++k) {
      each([&](auto& sum, size_t c, size_t lane) {
        sum = less_product(sum, load(panel + k * kRows + lane), weight(c, k));
      });
    }
    each([&](auto& sum, size_t c, size_t lane) { store(target + c * kRows + lane, sum); });
  }

  static void divide(double* column, double pivot) {
    for (size_t lane = 0; lane < kRows; lane += kWidth) {
      const auto quotient = load(column + lane) / pivot;
      store(column + lane, select(abs(quotient) < kNegligibleEntry, Vec<double>(0.0), quotient));
    }
  }

  static bool factor(double* triangle, size_t first, size_t count, double* panel) {
    for (size_t k = 0; k < first + count; ++k) {
      for (size_t r = 0; r < kRows; ++r) {
        panel[k * kRows + r] =
            r < count && k <= first + r ? triangle[triangle_start(first + r) + k] : 0;
      }
    }
    constexpr size_t kBatch = kRows % 4 ? 3 : 4;  // It must divide `first`.
    for (size_t j = 0; j < first; j += kBatch) {
      const double* rows[kBatch];
      for (size_t c = 0; c < kBatch; ++c) rows[c] = triangle + triangle_start(j + c);
      eliminate<kBatch>(panel, 0, j, [&](size_t c, size_t k) { return rows[c][k]; });
      for (size_t c = 0; c < kBatch; ++c) {
        eliminate<1>(panel, j, j + c, [&](size_t, size_t k) { return rows[c][k]; });
        divide(panel + (j + c) * kRows, rows[c][j + c]);
      }
    }
    for (size_t r = 0; r < count; ++r) {
      const size_t j = first + r;
      eliminate<1>(panel, 0, j, [&](size_t, size_t k) { return panel[k * kRows + r]; });
      if (!(panel[j * kRows + r] > 0)) return false;
      divide(panel + j * kRows, __builtin_sqrt(panel[j * kRows + r]));
      for (size_t k = 0; k <= j; ++k) triangle[triangle_start(j) + k] = panel[k * kRows + r];
    }
    return true;
  }
};

}  // namespace

const CholeskyKernel CholeskyKernel::RADEMACHER_ISA = {Cholesky::kRows, Cholesky::factor};

}  // namespace rademacher
