// A sink turns blocks of suprema into the answer to a query, so that every kernel serves every
// query. Each worker has its own.
#pragma once

#include <memory>

#include "exact/cost.hpp"
#include "exact/query.hpp"
#include "exact/reduce.hpp"
#include "exact/suprema_block.hpp"

namespace rademacher {

class Sink {
 public:
  virtual ~Sink() = default;
  virtual void take(const SupremaBlock& block) = 0;
  virtual Answer finish() = 0;

  /// A kernel that can sum its suprema without storing them adds the sum here, if that is the
  /// query.
  int128 total = 0;
};

std::unique_ptr<Sink> make_sink(const Query& query, const Reduced& problem);

/// The mean steps of binary search that a supremum among these edges takes, if they are crowded.
double search_steps(const Query& query);

/// Adds what the query's sink spends on so many suprema, unless it only sums them.
void add_sink_cost(Cost& cost, const Query& query, const Reduced& problem, double suprema,
                   int lane_size, double vector_bytes, double steps);

}  // namespace rademacher
