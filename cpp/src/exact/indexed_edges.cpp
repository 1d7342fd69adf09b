#include "exact/indexed_edges.hpp"

#include "support.hpp"

namespace rademacher {
namespace {

// With at least 2^kSpareBits buckets to an edge, few hold two.
constexpr int kSpareBits = 2, kFewestBucketBits = 12, kMostBucketBits = 18;
// The table of stretches stays in L1. Reading it costs about this many steps of search.
constexpr int kStretchBits = 12;
constexpr double kStretchSteps = 0.3;

}  // namespace

IndexedEdges::IndexedEdges(std::vector<std::int64_t> edges)
    : edges_(std::move(edges)), lowest_(edges_.front() - 1), span_(edges_.back() - lowest_) {
  edges_.push_back(INT64_MAX);
  use_equal_buckets();
  if (search_steps() > kStretchSteps) use_stretches();
}

void IndexedEdges::use_equal_buckets() {
  const int bits = std::clamp(exponent_above(double(edges_.size() - 1)) + kSpareBits,
                              kFewestBucketBits, kMostBucketBits);
  shift_ = std::max(exponent_above(double(span_)) - bits, 0);
  add_buckets(0, (span_ >> shift_) + 2, shift_);
}

void IndexedEdges::use_stretches() {
  shift_ = std::max(exponent_above(double(span_)) - kStretchBits, 0);
  std::vector<double> held((span_ >> shift_) + 1);
  for (size_t k = 0; k + 1 < edges_.size(); ++k) ++held[(edges_[k] - lowest_) >> shift_];
  edges_below_.clear();
  for (size_t stretch = 0; stretch < held.size(); ++stretch) {
    const int bits =
        held[stretch] < 2 ? 0 : std::min(exponent_above(held[stretch]) + kSpareBits, shift_);
    stretches_.push_back(
        {.first = std::uint32_t(edges_below_.size()), .shift = std::uint32_t(shift_ - bits)});
    add_buckets(std::int64_t(stretch) << shift_, std::int64_t{1} << bits, shift_ - bits);
  }
  add_buckets(span_, 1, 0);
}

void IndexedEdges::add_buckets(std::int64_t height, std::int64_t count, int shift) {
  std::uint32_t below = edges_below_.empty() ? 0 : edges_below_.back();
  for (std::int64_t bucket = 0; bucket < count; ++bucket) {
    while (edges_[below] <= lowest_ + height + (bucket << shift)) ++below;
    edges_below_.push_back(below);
  }
}

EdgeIndex IndexedEdges::index() const {
  return {.edges = edges_.data(),
          .edges_below = edges_below_.data(),
          .stretches = stretches_.empty() ? nullptr : stretches_.data(),
          .lowest = lowest_,
          .span = span_,
          .shift = shift_};
}

double IndexedEdges::search_steps() const {
  double steps = 0;
  for (size_t bucket = 0; bucket + 1 < edges_below_.size(); ++bucket) {
    const double crowd = edges_below_[bucket + 1] - edges_below_[bucket];
    if (crowd > 2) steps += crowd * std::log2(crowd);
  }
  return steps / double(edges_.size() - 1) + (stretches_.empty() ? 0 : kStretchSteps);
}

}  // namespace rademacher
