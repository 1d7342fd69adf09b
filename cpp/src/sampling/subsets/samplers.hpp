// Classes of +1/-1 labelings, searched directly for their best subset of points.
// Each takes its points as steps, in the encoding of job.hpp.
#pragma once

#include <vector>

#include "sampling/sampler.hpp"
#include "sampling/subsets/job.hpp"

namespace rademacher {

class SubsetSampler : public Sampler {
 public:
  void evaluate(const Draws& draws, const PairSuprema& out, Monitor& monitor) const final;

 protected:
  SubsetSampler(size_t point_count, std::vector<std::uint32_t> steps, bool two_sided);

  /// Leaves the extreme subset sums, and the sum over all points, in `sums`, which starts at zero.
  virtual void search(const std::uint64_t* flags, size_t draws, SubsetSums& sums, Monitor& monitor,
                      double share_done) const = 0;
  /// Hands the steps over in pieces of this many, with a poll after each.
  void in_pieces(const std::uint64_t* flags, size_t piece, Monitor& monitor, double share_done,
                 const std::function<void(const Steps&)>& use) const;

  const std::vector<std::uint32_t> steps_;

 private:
  const bool two_sided_;
};

/// The subsets met on a walk from no point to all points.
class WalkSampler final : public SubsetSampler {
 public:
  WalkSampler(size_t point_count, std::vector<std::uint32_t> steps, bool with_empty,
              bool two_sided);

 private:
  void search(const std::uint64_t*, size_t, SubsetSums&, Monitor&, double) const override;
  const bool with_empty_;
};

/// Unions of intervals. The steps add the points in order, and one ends each group of ties.
class IntervalSampler final : public SubsetSampler {
 public:
  IntervalSampler(const std::vector<std::uint32_t>& steps, size_t intervals, bool two_sided);

 private:
  void search(const std::uint64_t*, size_t, SubsetSums&, Monitor&, double) const override;
  void search_in_lanes(const std::uint64_t*, SubsetSums&, Monitor&, double) const;
  const size_t intervals_;
};

/// Rectangles. The steps add the points by height, and `leaves` holds the rank of each one's x.
class RectangleSampler final : public SubsetSampler {
 public:
  RectangleSampler(const std::vector<std::uint32_t>& steps, std::vector<std::uint32_t> leaves,
                   bool two_sided);

 private:
  void search(const std::uint64_t*, size_t, SubsetSums&, Monitor&, double) const override;
  const std::vector<std::uint32_t> leaves_;
  size_t width_;
};

}  // namespace rademacher
