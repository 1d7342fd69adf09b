// Builds and owns the tables behind an EdgeIndex.
#pragma once

#include <vector>

#include "exact/sink_kernel.hpp"

namespace rademacher {

class IndexedEdges {
 public:
  explicit IndexedEdges(std::vector<std::int64_t> edges);

  EdgeIndex index() const;
  /// The mean steps of search that a score takes, if the scores lie where the edges do.
  double search_steps() const;

 private:
  void use_equal_buckets();
  void use_stretches();
  /// Adds so many buckets, each 2^shift wide, from this height above the lowest score on.
  void add_buckets(std::int64_t height, std::int64_t count, int shift);

  std::vector<std::int64_t> edges_;
  std::vector<std::uint32_t> edges_below_;
  std::vector<EdgeIndex::Stretch> stretches_;
  std::int64_t lowest_, span_;
  int shift_ = 0;
};

}  // namespace rademacher
