#include "exact/sinks.hpp"

#include <numeric>

#include "exact/indexed_edges.hpp"
#include "simd/dispatch.hpp"
#include "simd/mix.hpp"

namespace rademacher {
namespace {

constexpr Rate kCompared{"sink: a vector against an edge", 0.61};
constexpr Rate kByteTallied{"sink: a vector of bytes against each of its values", 0.74};
constexpr Rate kTallied{"sink: a score into a small table", 1};
constexpr Rate kTalliedFar{"sink: a score into a large table", 3};
constexpr Rate kLocated{"sink: a score among edges", 3};
constexpr Rate kSearched{"sink: a step of search among crowded edges", 5};
constexpr Rate kHashed{"sink: a score into a hash table", 50};

// About this share of the suprema get through the filter of a narrow query.
constexpr double kNarrowShare = 0.1;
// With this many edges or fewer, each is compared with whole vectors. Bytes tally quickly anyway.
constexpr size_t kFewEdges = 8, kFewEdgesForBytes = 3;
// A table with a counter for every possible score may be this long, or for counts, this long.
constexpr double kLongestTable = 1 << 21, kLongestTableForCounts = 1 << 15;

enum class Way { sum, compare, table, locate, hash };

Way way_for(const Query& query, const Reduced& problem) {
  if (query.kind == Query::total) return Way::sum;
  const double scores = 2 * problem.score_bound + 1;
  const bool repays_a_table = scores <= std::ldexp(8.0, problem.sign_bits);
  if (query.kind == Query::values) {
    return query.edges.empty() && repays_a_table && scores <= kLongestTable ? Way::table
                                                                            : Way::hash;
  }
  const bool in_bytes = problem.score_bound <= kLaneBound[0];
  if (query.edges.size() <= (in_bytes ? kFewEdgesForBytes : kFewEdges)) return Way::compare;
  return scores <= kLongestTableForCounts ? Way::table : Way::locate;
}

const SinkLanes& loops_for(const SupremaBlock& block) {
  return kernel<SinkKernel>().lanes[block.lane_size];
}

class SumSink final : public Sink {
  void take(const SupremaBlock& block) override {
    total += loops_for(block).sum(block.lanes, block.count);
  }
  Answer finish() override { return {.total = total}; }
};

class CompareSink final : public Sink {
 public:
  explicit CompareSink(const Query& query) : edges_(query.edges), counts_(edges_.size()) {}

 private:
  void take(const SupremaBlock& block) override {
    for (size_t k = 0; k < edges_.size(); ++k) {
      counts_[k] += loops_for(block).count_at_least(block.lanes, block.count, edges_[k]);
    }
  }
  Answer finish() override { return {.counts = counts_}; }

  const std::vector<std::int64_t>& edges_;
  std::vector<std::uint64_t> counts_;
};

/// A counter for every possible score.
class TableSink final : public Sink {
 public:
  TableSink(const Query& query, double score_bound)
      : query_(query), bound_(std::int64_t(score_bound)), counts_(2 * bound_ + 1) {}

 private:
  void take(const SupremaBlock& block) override {
    loops_for(block).tally(block.lanes, block.count, &counts_[bound_]);
  }

  Answer finish() override {
    Answer answer;
    if (query_.kind == Query::counts) {
      std::partial_sum(counts_.rbegin(), counts_.rend(), counts_.rbegin());
      for (std::int64_t edge : query_.edges) {
        answer.counts.push_back(edge > bound_ ? 0 : counts_[std::max(edge, -bound_) + bound_]);
      }
      return answer;
    }
    for (std::int64_t score = -bound_; score <= bound_; ++score) {
      if (!counts_[score + bound_]) continue;
      answer.values.push_back(score);
      answer.counts.push_back(counts_[score + bound_]);
    }
    check_distinct_suprema(answer.values.size());
    return answer;
  }

  const Query& query_;
  const std::int64_t bound_;
  std::vector<std::uint64_t> counts_;
};

/// A counter for each gap between edges.
class LocateSink final : public Sink {
 public:
  explicit LocateSink(const Query& query) : edges_(query.edges), counts_(query.edges.size() + 1) {}

 private:
  void take(const SupremaBlock& block) override {
    loops_for(block).tally_between(block.lanes, block.count, edges_.index(), counts_.data());
  }
  Answer finish() override {
    std::partial_sum(counts_.rbegin(), counts_.rend(), counts_.rbegin());
    return {.counts = {counts_.begin() + 1, counts_.end()}};
  }

  const IndexedEdges edges_;
  std::vector<std::uint64_t> counts_;
};

/// A counter for each score that is met.
class HashSink final : public Sink {
 public:
  HashSink(const Query& query, double score_bound)
      : windows_(query.edges.empty()
                     ? std::vector{-std::int64_t(score_bound), std::int64_t(score_bound) + 1}
                     : query.edges) {}

 private:
  struct Slot {
    std::int64_t score;
    std::uint64_t count;
  };

  Slot& slot_for(std::int64_t score) {
    for (std::uint64_t hash = mix(std::uint64_t(score));; ++hash) {
      Slot& slot = slots_[hash & (slots_.size() - 1)];
      if (slot.count == 0 || slot.score == score) return slot;
    }
  }

  void add(std::int64_t score) {
    Slot& slot = slot_for(score);
    slot.score = score;
    if (slot.count++ != 0 || ++used_ <= slots_.size() / 2) return;
    check_distinct_suprema(used_);
    std::vector<Slot> old(2 * slots_.size());
    old.swap(slots_);
    for (const Slot& each : old) {
      if (each.count) slot_for(each.score) = each;
    }
  }

  void take(const SupremaBlock& block) override {
    constexpr size_t kPiece = 1024;
    std::int64_t scores[kPiece];
    for (size_t start = 0; start < block.count; start += kPiece) {
      const char* lanes = static_cast<const char*>(block.lanes) + (start << block.lane_size);
      const size_t count = std::min(kPiece, block.count - start);
      std::for_each_n(scores, loops_for(block).select(lanes, count, windows_.index(), scores),
                      [this](std::int64_t score) { add(score); });
    }
  }

  Answer finish() override {
    const auto end =
        std::remove_if(slots_.begin(), slots_.end(), [](const Slot& slot) { return !slot.count; });
    std::sort(slots_.begin(), end, [](const Slot& a, const Slot& b) { return a.score < b.score; });
    Answer answer;
    for (auto slot = slots_.begin(); slot != end; ++slot) {
      answer.values.push_back(slot->score);
      answer.counts.push_back(slot->count);
    }
    std::vector<Slot>().swap(slots_);
    return answer;
  }

  const IndexedEdges windows_;
  std::vector<Slot> slots_ = std::vector<Slot>(64);
  size_t used_ = 0;
};

/// Spares another sink the vectors that lie wholly outside a narrow query's edges.
class NarrowSink final : public Sink {
 public:
  NarrowSink(const Query& query, std::unique_ptr<Sink> inner)
      : query_(query), inner_(std::move(inner)) {}

 private:
  void take(const SupremaBlock& block) override {
    constexpr size_t kPiece = 2048;
    const SinkLanes& loops = loops_for(block);
    const std::int64_t low = query_.edges.front(), high = query_.edges.back();
    alignas(64) std::int64_t kept[kPiece];
    for (size_t start = 0; start < block.count; start += kPiece) {
      const char* lanes = static_cast<const char*>(block.lanes) + (start << block.lane_size);
      const size_t count = std::min(kPiece, block.count - start);
      const size_t found = loops.keep_between(lanes, count, low, high, kept);
      inner_->take({.lanes = kept, .count = found, .lane_size = block.lane_size});
      if (query_.kind == Query::values) continue;
      passed_over_ +=
          loops.count_at_least(lanes, count, high) - loops.count_at_least(kept, found, high);
    }
  }

  Answer finish() override {
    Answer answer = inner_->finish();
    for (std::uint64_t& count : answer.counts) count += passed_over_;
    return answer;
  }

  const Query& query_;
  const std::unique_ptr<Sink> inner_;
  std::uint64_t passed_over_ = 0;  ///< Suprema above every edge that the inner sink never saw.
};

std::unique_ptr<Sink> make_plain_sink(const Query& query, const Reduced& problem) {
  switch (way_for(query, problem)) {
    case Way::compare:
      return std::make_unique<CompareSink>(query);
    case Way::table:
      return std::make_unique<TableSink>(query, problem.score_bound);
    case Way::locate:
      return std::make_unique<LocateSink>(query);
    case Way::hash:
      return std::make_unique<HashSink>(query, problem.score_bound);
    default:
      return std::make_unique<SumSink>();
  }
}

}  // namespace

void hand_over(Sink& sink, const SupremaBlock& block) { sink.take(block); }

std::unique_ptr<Sink> make_sink(const Query& query, const Reduced& problem) {
  auto sink = make_plain_sink(query, problem);
  return query.narrow ? std::make_unique<NarrowSink>(query, std::move(sink)) : std::move(sink);
}

double search_steps(const Query& query) {
  if (query.kind != Query::counts || query.edges.size() <= kFewEdges) return 0;
  return IndexedEdges(query.edges).search_steps();
}

void add_sink_cost(Cost& cost, const Query& query, const Reduced& problem, double suprema,
                   int lane_size, double vector_bytes, double steps) {
  const double vectors = std::ldexp(suprema, lane_size) / vector_bytes;
  const Way way = way_for(query, problem);
  if (query.narrow) {
    cost.add(kCompared, 3 * vectors).add(kLocated, kNarrowShare * suprema);
  } else if (way == Way::compare) {
    cost.add(kCompared, vectors * double(query.edges.size()));
  } else if (way == Way::table && lane_size == 0) {
    // The suprema of one block cover about half of the scores up to the bound.
    cost.add(kByteTallied, vectors * (problem.bits.empty() ? problem.score_bound / 2 + 4 : 12));
  } else if (way == Way::table) {
    cost.add(2 * problem.score_bound < kLongestTableForCounts ? kTallied : kTalliedFar, suprema);
  } else if (way != Way::sum) {
    cost.add(way == Way::hash && query.edges.empty() ? kHashed : kLocated, suprema);
    cost.add(kSearched, suprema * steps);
  }
}

}  // namespace rademacher
