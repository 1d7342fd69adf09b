#include "sampling/subsets/samplers.hpp"

#include <numeric>

#include "simd/dispatch.hpp"

namespace rademacher {
namespace {

constexpr size_t kStepsPerPoll = 1 << 17;

// For each point: the cycles of 64 draws in lanes, and of one draw by best_rises().
double lane_cycles(size_t intervals) { return 50 + 25 * double(intervals); }
constexpr double kRiseCycles = 25;

/// The most that a path gains over at most `count` disjoint stretches, in time linear in its
/// length.
///
/// A rise that is followed by a higher one from a higher start is worth one long rise, and a bonus
/// for skipping the dip between them. A stack makes those exchanges, and the best gains are taken.
std::int32_t best_rises(const std::vector<std::int32_t>& path, size_t count) {
  struct Rise {
    std::int32_t valley, peak;
  };
  // The path's turning points, found without a branch.
  std::vector<std::int32_t> turns(path.size() + 1), gains;
  size_t found = 0;
  bool rising = false;
  for (size_t i = 0; i < path.size(); ++i) {
    const bool rises_next = i + 1 < path.size() && path[i + 1] > path[i];
    turns[found] = path[i];
    found += rises_next != rising;
    rising = rises_next;
  }
  std::vector<Rise> open;
  for (size_t i = 0; i < found; i += 2) {
    Rise rise{.valley = turns[i], .peak = turns[i + 1]};
    for (; !open.empty() && rise.valley < open.back().valley; open.pop_back()) {
      gains.push_back(open.back().peak - open.back().valley);
    }
    for (; !open.empty() && rise.peak >= open.back().peak; open.pop_back()) {
      gains.push_back(open.back().peak - rise.valley);
      rise.valley = open.back().valley;
    }
    open.push_back(rise);
  }
  for (const Rise& rise : open) gains.push_back(rise.peak - rise.valley);
  const auto end = gains.begin() + std::min(count, gains.size());
  std::nth_element(gains.begin(), end, gains.end(), std::greater<>());
  return std::accumulate(gains.begin(), end, 0);
}

}  // namespace

SubsetSampler::SubsetSampler(size_t point_count, std::vector<std::uint32_t> steps, bool two_sided)
    : steps_(std::move(steps)), two_sided_(two_sided) {
  points = point_count;
  ceiling = 2 * double(points);
  for (std::uint32_t step : steps_) {
    if (step >> kStepFlagBits >= points) refuse("a step names a point that does not exist.");
  }
}

void SubsetSampler::in_pieces(const std::uint64_t* flags, size_t piece, Monitor& monitor,
                              double share_done,
                              const std::function<void(const Steps&)>& use) const {
  for (size_t start = 0; start < steps_.size(); start += piece) {
    use({flags, &steps_[start], std::min(piece, steps_.size() - start)});
    monitor.poll(share_done);
  }
}

void SubsetSampler::evaluate(const Draws& draws, const PairSuprema& out, Monitor& monitor) const {
  const size_t words = ceil_div(points, 64);
  const Buffer<std::uint64_t> flags(words * 64);
  for (size_t start = 0; start < draws.count; start += kLanes) {
    const Draws lanes = draws.part(start, std::min(kLanes, draws.count - start));
    const double share_done = double(start) / double(draws.count);
    lanes.flags(points, flags.data(), monitor, share_done);
    SubsetSums sums{};
    search(flags.data(), lanes.count, sums, monitor, share_done);
    for (size_t d = 0; d < lanes.count; ++d) {
      const double plus = 2.0 * sums.highest[d] - sums.current[d];
      const double minus = sums.current[d] - 2.0 * sums.lowest[d];
      out.plus[start + d] = two_sided_ ? std::max(plus, minus) : plus;
      out.minus[start + d] = two_sided_ ? std::max(plus, minus) : minus;
    }
  }
}

WalkSampler::WalkSampler(size_t point_count, std::vector<std::uint32_t> steps, bool with_empty,
                         bool two_sided)
    : SubsetSampler(point_count, std::move(steps), two_sided), with_empty_(with_empty) {
  seconds_per_draw =
      (double(steps_.size()) * 8 + double(points) * 8 + 1500) / kLanes * kSecondsPerCycle;
}

void WalkSampler::search(const std::uint64_t* flags, size_t, SubsetSums& sums, Monitor& monitor,
                         double share_done) const {
  if (!with_empty_) {
    std::fill_n(sums.highest, kLanes, INT32_MIN);
    std::fill_n(sums.lowest, kLanes, INT32_MAX);
  }
  in_pieces(flags, kStepsPerPoll, monitor, share_done,
            [&](const Steps& piece) { kernel<SubsetKernel>().walk(piece, sums); });
}

IntervalSampler::IntervalSampler(const std::vector<std::uint32_t>& steps, size_t intervals,
                                 bool two_sided)
    : SubsetSampler(steps.size(), steps, two_sided), intervals_(std::max<size_t>(intervals, 1)) {
  seconds_per_draw =
      (double(points) * std::min(lane_cycles(intervals_), kRiseCycles * kLanes) + 1500) / kLanes *
      kSecondsPerCycle;
}

void IntervalSampler::search(const std::uint64_t* flags, size_t draws, SubsetSums& sums,
                             Monitor& monitor, double share_done) const {
  if (lane_cycles(intervals_) <= kRiseCycles * double(draws))
    return search_in_lanes(flags, sums, monitor, share_done);
  std::vector<std::int32_t> path;
  for (size_t d = 0; d < draws; ++d) {
    path.assign(steps_.size() + 1, 0);
    size_t length = 1;
    for (std::uint32_t step : steps_) {
      path[length] = sums.current[d] += 2 * int(flags[step >> kStepFlagBits] >> d & 1) - 1;
      length += step & kStepEnds;
    }
    path.resize(length);
    sums.highest[d] = best_rises(path, intervals_);
    for (std::int32_t& height : path) height = -height;
    sums.lowest[d] = -best_rises(path, intervals_);
    monitor.poll(share_done);
  }
}

void IntervalSampler::search_in_lanes(const std::uint64_t* flags, SubsetSums& sums,
                                      Monitor& monitor, double share_done) const {
  std::vector<std::int32_t> states(4 * kLanes * intervals_);
  in_pieces(flags, ceil_div(kStepsPerPoll, intervals_), monitor, share_done,
            [&](const Steps& piece) {
              kernel<SubsetKernel>().intervals(piece, intervals_, states.data(), sums);
            });
  std::copy_n(states.end() - 2 * kLanes, kLanes, sums.highest);
  std::copy_n(states.end() - kLanes, kLanes, sums.lowest);
}

RectangleSampler::RectangleSampler(const std::vector<std::uint32_t>& steps,
                                   std::vector<std::uint32_t> leaves, bool two_sided)
    : SubsetSampler(leaves.size(), steps, two_sided), leaves_(std::move(leaves)) {
  if (points == 0 || points > INT16_MAX) {
    refuse("rectangles take from 1 to ", INT16_MAX, " points; got ", points, ".");
  }
  const int levels = exponent_above(*std::max_element(leaves_.begin(), leaves_.end()));
  width_ = power_of_two(levels);
  const auto heights = double(std::count_if(steps.begin(), steps.end(),
                                            [](std::uint32_t step) { return step & kStepEnds; }));
  seconds_per_draw =
      ((heights + 1) * double(points) / 2 * (levels + 2) * 45 + 1500) / kLanes * kSecondsPerCycle;
}

// The lowest bottom edge goes last, so that it leaves the sum over all points.
void RectangleSampler::search(const std::uint64_t* flags, size_t, SubsetSums& sums,
                              Monitor& monitor, double share_done) const {
  const Buffer<std::int16_t> tree(2 * width_ * kTreeNodeLanes);
  for (size_t bottom = steps_.size(); bottom-- > 0;) {
    if (bottom > 0 && !(steps_[bottom - 1] & kStepEnds)) continue;
    kernel<SubsetKernel>().rectangles({{flags, &steps_[bottom], steps_.size() - bottom},
                                       leaves_.data(),
                                       width_,
                                       tree.data(),
                                       &sums});
    monitor.poll(share_done);
  }
}

}  // namespace rademacher
