// What an enumeration is asked about the suprema, and its answer. Scores are in the reduced
// problem's units. Answers over disjoint sets of sign vectors add.
#pragma once

#include <optional>
#include <vector>

#include "simd/types.hpp"

namespace rademacher {

/// More distinct values than this are no summary, and would exhaust memory.
constexpr size_t kMostDistinctSuprema = 1 << 20;

struct Query {
  enum Kind {
    total,   ///< Their sum.
    counts,  ///< How many are at least each edge.
    values   ///< How many take each value: all, or those from an even edge up to the next.
  } kind = total;
  std::vector<std::int64_t> edges = {};  ///< Strictly ascending.
  /// A hint that few suprema lie between the first edge and the last.
  bool narrow = false;

  /// No supremum under this affects the answer.
  std::optional<std::int64_t> floor() const {
    return edges.empty() ? std::nullopt : std::optional(edges.front());
  }
};

struct Answer {
  int128 total = 0;
  std::vector<std::int64_t> values = {};   ///< Ascending.
  std::vector<std::uint64_t> counts = {};  ///< For each value or, if there are none, each edge.

  Answer& operator+=(const Answer& other);
  /// For sign vectors that were each visited 2^bits times.
  Answer& drop_repeats(int bits);
};

void check_distinct_suprema(size_t count);

}  // namespace rademacher
