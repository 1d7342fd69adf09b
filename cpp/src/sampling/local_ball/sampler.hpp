// The sampler of a localised kernel ball, in units of the root of its level.
#pragma once

#include "input/gram.hpp"
#include "sampling/rows.hpp"

namespace rademacher {

class LocalBallSampler final : public Sampler {
 public:
  /// The rows are eigenvectors, from the origin zero. A ratio is radius^2 * eigenvalue / level.
  LocalBallSampler(std::shared_ptr<const Matrix> directions, std::vector<double> ratios,
                   Monitor& monitor);
  void evaluate(const Draws& draws, const PairSuprema& out, Monitor& monitor) const override;
  std::unique_ptr<CodedSampler> coded(double allowed_slack, Monitor& monitor) const override;

 private:
  const Rows rows_;
  std::vector<double> ratios_;
};

struct Eigensystem {
  std::vector<double> values;
  std::vector<double> vectors;  ///< One for each row.
};

/// By Jacobi's rotations. They suit small matrices, and unlike LAPACK give the same bits
/// everywhere.
Eigensystem small_eigensystem(const Gram& gram);

}  // namespace rademacher
