// A class of hypotheses that can give its supremum for any sign vector, and the loops over it.
#pragma once

#include "run/chunks.hpp"
#include "sampling/sign_kernel.hpp"
#include "sampling/signs.hpp"
#include "sampling/tally.hpp"

namespace rademacher {

class CodedSampler;

class Sampler : public ScoreUnits {
 public:
  virtual ~Sampler() = default;
  virtual void evaluate(const Draws& draws, const PairSuprema& out, Monitor& monitor) const = 0;

  /// The same class for coded draws, if it has such a form. Rounding may move a draw by
  /// `allowed_slack`, in the units of the input. The result borrows from this sampler.
  virtual std::unique_ptr<CodedSampler> coded(double allowed_slack, Monitor& monitor) const;

  double seconds_per_draw = 0;  ///< On the reference processor.
};

/// Runs use(draws, offset of the first from `first`, monitor) over blocks that cover the range.
void for_each_block(double seconds_per_draw, const SignSource& source, std::uint64_t first,
                    std::uint64_t last, const Control& control,
                    const std::function<void(const Draws&, std::uint64_t, Monitor&)>& use);

Tally tally(const Sampler& sampler, const SignSource& source, std::uint64_t first,
            std::uint64_t last, const Control& control);

/// Each draw's supremum divided by the number of points, in the units of the input.
void suprema(const Sampler& sampler, const SignSource& source, std::uint64_t count, double* values,
             std::int64_t* best, const Control& control);

}  // namespace rademacher
