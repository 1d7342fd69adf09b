// The sampler of a ball of linear functions, whose supremum is a norm of the features' scores.
#pragma once

#include "sampling/rows.hpp"

namespace rademacher {

/// The q-norm of the scores, for 1 <= q < infinity: the supremum over a ball in the dual norm.
class NormSampler final : public Sampler {
 public:
  /// The features are the rows, from the origin zero.
  NormSampler(std::shared_ptr<const Matrix> features, double q, Monitor& monitor);
  void evaluate(const Draws& draws, const PairSuprema& out, Monitor& monitor) const override;
  std::unique_ptr<CodedSampler> coded(double allowed_slack, Monitor& monitor) const override;

 private:
  const Rows rows_;
  const double q_;
};

}  // namespace rademacher
