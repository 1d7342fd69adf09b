#include "sampling/local_ball/sampler.hpp"

namespace rademacher {
namespace {

// The rotations converge quadratically, in about eight sweeps.
constexpr int kMostSweeps = 60;

void rotate(double* __restrict first, double* __restrict second, size_t count, double cosine,
            double sine) {
  for (size_t i = 0; i < count; ++i) {
    const double a = first[i], b = second[i];
    first[i] = cosine * a - sine * b;
    second[i] = sine * a + cosine * b;
  }
}

}  // namespace

Eigensystem small_eigensystem(const Gram& gram) {
  const size_t n = gram.points;
  std::vector<double> matrix(n * n), vectors(n * n), values(n);
  for (size_t i = 0; i < n * n; ++i) matrix[i] = gram.at(i / n, i % n);
  for (size_t i = 0; i < n; ++i) vectors[i * n + i] = 1;

  bool rotated = true;
  for (int sweep = 0; rotated && sweep < kMostSweeps; ++sweep) {
    rotated = false;
    for (size_t p = 0; p < n; ++p) {
      for (size_t q = p + 1; q < n; ++q) {
        const double off = matrix[p * n + q], first = matrix[p * n + p], second = matrix[q * n + q];
        // Judging an entry by its own diagonal keeps the small eigenvalues of a graded matrix.
        if (std::abs(off) <= 0x1p-54 * std::sqrt(std::abs(first * second)) + kNegligibleEntry)
          continue;
        rotated = true;
        const double ratio = (second - first) / (2 * off);
        const double tangent =
            std::copysign(1.0, ratio) / (std::abs(ratio) + std::sqrt(1 + ratio * ratio));
        const double cosine = 1 / std::sqrt(1 + tangent * tangent);
        rotate(&matrix[p * n], &matrix[q * n], n, cosine, tangent * cosine);
        rotate(&vectors[p * n], &vectors[q * n], n, cosine, tangent * cosine);
        matrix[p * n + p] = first - tangent * off;
        matrix[q * n + q] = second + tangent * off;
        matrix[p * n + q] = matrix[q * n + p] = 0;
        for (size_t i = 0; i < n; ++i) {
          matrix[i * n + p] = matrix[p * n + i];
          matrix[i * n + q] = matrix[q * n + i];
        }
      }
    }
  }
  for (size_t i = 0; i < n; ++i) values[i] = matrix[i * n + i];
  return {values, vectors};
}

}  // namespace rademacher
