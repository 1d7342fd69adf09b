// Coded draws: how they are laid out, when they are chosen, and the loop over them.
//
// In a batch each point gets a random code of k bits, and draw j, from 1 to 2^k - 1, gives it the
// sign (-1)^popcount(code & j). Each draw is uniform, and any two are independent. Batches are
// independent, and form groups, whose means give the interval. See "Coded draws" in
// docs/derivations.md.
#pragma once

#include <optional>

#include "sampling/coded/job.hpp"
#include "sampling/sampler.hpp"

namespace rademacher {

/// It follows from the input, the count and delta alone, and never from the machine.
struct CodedLayout {
  std::uint64_t draws = 0, groups = 0;
  int bits = 0;

  size_t cells() const { return power_of_two(bits); }
  std::uint64_t batches_per_group() const { return ceil_div(ceil_div(draws, groups), cells() - 1); }
  std::uint64_t batches() const { return groups * batches_per_group(); }
  size_t group_of(std::uint64_t batch) const { return batch / batches_per_group(); }
  /// The first draws % groups groups have one more draw than the others.
  std::uint64_t group_size(size_t group) const { return draws / groups + (group < draws % groups); }
  /// A group's last batch may use only its first few draws.
  size_t draws_in(std::uint64_t batch) const {
    const std::uint64_t earlier = batch % batches_per_group() * (cells() - 1);
    return std::min(group_size(group_of(batch)) - earlier, std::uint64_t(cells() - 1));
  }
};

/// Consecutive batches.
struct Batches {
  const CodedLayout& layout;
  std::uint64_t seed, first;
  size_t count;

  /// The key of the codes of the k-th of these.
  std::uint64_t key(size_t k) const;
  /// The codes of some points, from a multiple of four. `codes` has room for three more.
  void make_codes(size_t k, size_t first_point, size_t points, Code* codes) const;
};

class CodedSampler : public ScoreUnits {
 public:
  virtual ~CodedSampler() = default;

  /// Puts draw j of the k-th batch at k * 2^bits + j. It may use `workers` threads, if it can.
  virtual void evaluate(const Batches& batches, const PairSuprema& out, unsigned workers,
                        Monitor& monitor) const = 0;
  /// On the reference processor.
  virtual double seconds_per_batch(int bits) const = 0;
  /// Into how many parts evaluate() can cut its work.
  virtual size_t parts() const { return 1; }

  double slack = 0;  ///< What its rounding adds to the spread's.
};

/// The size of an estimate: a number of draws, or the half-width that it must not exceed.
struct SampleSize {
  std::uint64_t draws;
  std::optional<double> tolerance;
  double delta;
};

struct CodedPlan {
  std::unique_ptr<CodedSampler> sampler;
  CodedLayout layout;
  Spread spread;  ///< With the coded sampler's slack.

  double seconds() const {
    return sampler->seconds_per_batch(layout.bits) * double(layout.batches());
  }
};

/// Gives a plan if coded draws beat independent ones. The spread must be one whose deviation bounds
/// a draw's total influence, as those of matrices and balls do.
std::optional<CodedPlan> plan_coded(const Sampler& sampler, const Spread& spread,
                                    const SampleSize& size, Monitor& monitor);

/// Runs use(some batches, workers that it may use, monitor) over the batches from first to last.
void for_each_batches(const CodedPlan& plan, size_t parts, std::uint64_t seed, std::uint64_t first,
                      std::uint64_t last, const Control& control,
                      const std::function<void(const Batches&, unsigned, Monitor&)>& use);

Tally tally_batches(const Batches& batches, const PairSuprema& suprema, const ScoreUnits& units);
Tally tally(const CodedPlan& plan, std::uint64_t seed, std::uint64_t first, std::uint64_t last,
            const Control& control);

}  // namespace rademacher
