// The vector loops of the sinks.
#pragma once

#include "exact/suprema_block.hpp"

namespace rademacher {

/// Finds where a score falls among sorted edges, mostly with one look-up and one comparison.
struct EdgeIndex {
  /// A stretch of scores that has its own buckets, each 2^shift wide, from number `first` on.
  struct Stretch {
    std::uint32_t first, shift;
  };

  const std::int64_t* edges;  // Followed by INT64_MAX.
  // For each bucket, and one more: the number of edges at or under its lowest score. The first
  // bucket also takes everything lower, and the last everything higher.
  const std::uint32_t* edges_below;
  // Null if buckets are all 2^shift wide. Otherwise stretches are, for edges that come in clusters.
  const Stretch* stretches;
  std::int64_t lowest, span;
  int shift;
};

struct SinkLanes {
  int128 (*sum)(const void* lanes, size_t count);
  size_t (*count_at_least)(const void* lanes, size_t count, std::int64_t edge);
  /// Copies out the vectors that hold a score from `low` up to `high`, and counts their lanes.
  size_t (*keep_between)(const void* lanes, size_t count, std::int64_t low, std::int64_t high,
                         void* kept);
  /// Adds 1 to counts[score].
  void (*tally)(const void* lanes, size_t count, std::uint64_t* counts);
  /// Adds 1 to counts[the number of edges at or under the score].
  void (*tally_between)(const void* lanes, size_t count, EdgeIndex, std::uint64_t* counts);
  /// Copies out the scores that have an odd number of edges at or under them, and counts those.
  size_t (*select)(const void* lanes, size_t count, EdgeIndex, std::int64_t* scores);
};

struct SinkKernel {
  SinkLanes lanes[kLaneSizes];
  static const SinkKernel sse2, avx2, avx512, neon;
};

}  // namespace rademacher
