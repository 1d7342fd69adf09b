// The law of the supremum: tails, quantiles and the whole distribution, from queries.
//
// The problem must have been reduced from the origin zero, since centring changes the law.
#pragma once

#include "exact/enumerate.hpp"

namespace rademacher {

/// Suprema that differ by this share of the largest entry are tied.
constexpr double kTieShare = 1e-12;

/// How integer scores stand for suprema.
struct ScoreScale {
  long double step;      ///< The supremum that a score of 1 stands for.
  double largest_entry;  ///< In size.
  /// For whole or decimal data, a step of its last digit, as a score. Otherwise infinite.
  double digit;
  double score_bound;  ///< No score is larger in size.

  static ScoreScale of(const Reduced& problem);

  /// Suprema this many steps apart are tied: 1e-12 of the largest entry, or under half a digit.
  long double tie_steps() const;
  /// The least score that counts as reaching a threshold.
  std::int64_t least_reaching(double threshold) const;
  std::vector<std::int64_t> least_reaching(const std::vector<double>& thresholds) const;
  /// Where, in ascending scores, each run starts that only rounding tells apart.
  std::vector<size_t> run_starts(const std::vector<std::int64_t>& scores) const;
  /// Joins each such run of values.
  Answer merge_ties(const Answer& values) const;
};

std::vector<double> suprema_of_scores(const Reduced& problem,
                                      const std::vector<std::int64_t>& scores);

/// The query whose answer gives the tail at these scores.
Query tail_query(const std::vector<std::int64_t>& scores);
/// How many of the enumerated sign vectors reach each of those scores.
std::vector<std::uint64_t> tail_counts(const std::vector<std::int64_t>& scores, const Query& query,
                                       const Answer& answer);

/// Finds the least scores whose cumulative shares are at least some given ones, by narrowing down.
class QuantileSearch {
 public:
  QuantileSearch(const Reduced& problem, const std::vector<double>& shares,
                 const PlanRequest& request, Monitor& monitor);

  /// The plan for the first pass, and how many like it are expected.
  const Plan& plan() const { return plan_; }
  int passes() const { return passes_; }

  /// The query to answer next, or none once the scores are known.
  const std::optional<Query>& query() const { return query_; }
  void narrow(Answer answer);
  std::vector<std::int64_t> scores() const;

 private:
  /// The score of this rank, counted from 1, lies from `low` up to but not including `high`.
  struct Target {
    std::uint64_t rank;
    std::int64_t low, high;
    std::uint64_t under_low, under_high;  ///< The sign vectors with lower scores than those.
  };
  void start_from_samples(const Reduced& problem, const std::vector<double>& shares,
                          Monitor& monitor);
  Query next_query() const;

  std::vector<Target> targets_;
  std::uint64_t total_;
  bool bisects_ = false;  ///< For a kernel that pays for each edge.
  std::optional<Query> query_;
  Plan plan_;
  int passes_ = 1;
};

}  // namespace rademacher
