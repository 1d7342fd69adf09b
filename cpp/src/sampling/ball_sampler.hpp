// The unit ball of a kernel, whose supremum is sqrt(s'Ks).
#pragma once

#include "input/gram.hpp"
#include "sampling/interval.hpp"
#include "sampling/sampler.hpp"

namespace rademacher {

class BallSampler final : public Sampler {
 public:
  explicit BallSampler(std::shared_ptr<const Gram> gram);
  void evaluate(const Draws& draws, const PairSuprema& out, Monitor& monitor) const override;
  std::unique_ptr<CodedSampler> coded(double allowed_slack, Monitor& monitor) const override;
  Spread spread() const;

 private:
  const std::shared_ptr<const Gram> gram_;
  const int root_bits_;  ///< K is scaled by 4^this and rounded.
};

}  // namespace rademacher
