// Rough scores show which rows could raise a draw's running maximum. Those are few, and only they
// are scored exactly. A new maximum then counts for a whole run of rows at once.
#include "sampling/step_down.hpp"

#include <mutex>
#include <numeric>

#include "exact/law.hpp"
#include "sampling/rows.hpp"
#include "simd/dispatch.hpp"

namespace rademacher {
namespace {

// Past this many points, rounding to 16 bits would leave too many rows in doubt.
constexpr size_t kMostRoughPoints = 256;

class StepDownCounter {
 public:
  StepDownCounter(const StepDownProblem& problem, Rivals rivals, Monitor& monitor)
      : matrix_(problem.rows),
        two_sided_(problem.two_sided),
        rivals_(rivals),
        thresholds_(matrix_.rows) {
    points = matrix_.columns;
    const bool rough = points <= kMostRoughPoints;
    lanes_ = rough ? &kernel<LookupKernel>().rough : &kernel<LookupKernel>().wide;
    seconds_per_draw = lookup_seconds(*lanes_, double(matrix_.rows), double(points));

    const std::vector<double> zeros(points);
    const auto squares = matrix_.distances(zeros.data(), zeros.data(), monitor).first;
    const double bound =
        std::sqrt(*std::max_element(squares.begin(), squares.end()) * double(points));
    lane_bound_ = rough ? 32000 : 0x1p50;
    grid_.first = matrix_.unit.first * (bound > 0 ? lane_bound_ / bound : 1);
    grid_.second = matrix_.unit.second;
    const double tie = kTieShare * std::max(matrix_.greatest, -matrix_.least) * double(points);
    for (size_t r = 0; r < matrix_.rows; ++r) thresholds_[r] = problem.thresholds[r] - tie;
  }

  size_t points;
  double seconds_per_draw;

  /// Adds 1 to changes[k] where a draw starts to count for row k, and -1 where it stops.
  void count(const Draws& draws, std::vector<std::int64_t>& changes, Monitor& monitor) const {
    const size_t words = ceil_div(points, 64);
    std::vector<std::uint64_t> signs(words * draws.count);
    for (size_t w = 0; w < words; ++w) draws.words(w, &signs[w * draws.count]);
    std::vector<double> floors(draws.count, -lane_bound_ - double(points)), row(points);
    // A draw has been counted for the rows before `covered`, where it can be.
    std::vector<size_t> covered(draws.count);
    std::vector<std::uint32_t> found(draws.count);

    const auto exact_score = [&](size_t r, size_t d) {
      matrix_.read(&r, 1, 0, points, row.data());
      double score = 0;
      for (size_t c = 0; c < points; ++c)
        score += (2 * int(signs[c / 64 * draws.count + d] >> c % 64 & 1) - 1) * row[c];
      return two_sided_ ? std::abs(score) : score;
    };
    const auto consider = [&](size_t r, size_t d) {
      const size_t from = rivals_ == Rivals::all_rows ? covered[d] : std::max(covered[d], r);
      const size_t upto =
          std::upper_bound(thresholds_.begin() + from, thresholds_.end(), exact_score(r, d)) -
          thresholds_.begin();
      ++changes[from];
      --changes[upto];
      covered[d] = upto;
      // Only a score that reaches the next threshold can matter. Each entry was rounded by a half.
      const double next =
          upto < thresholds_.size() ? grid_(thresholds_[upto]) - double(points) / 2 - 2 : HUGE_VAL;
      floors[d] =
          std::floor(std::clamp(next, -lane_bound_ - double(points), lane_bound_ + double(points)));
    };

    const std::vector<size_t> no_order;
    PanelReader reader(matrix_, no_order, lanes_->tile_rows, grid_);
    const auto fill = [&](LookupJob& job, double* entries, size_t top, size_t left) {
      job.reals = reader.read(top, left, job.columns, entries);
    };
    score_tiles(
        *lanes_, matrix_.rows, draws, monitor, [&](size_t) { return points; }, fill,
        [&](const ScoredTile& tile) {
          const size_t count =
              lanes_->reaching(tile.scores, draws.count, floors.data(), two_sided_, found.data());
          with_scores(tile, [&](const auto* scores) {
            for (size_t i = 0; i < count; ++i) {
              const size_t d = found[i];
              for (size_t r = 0; r < tile.rows; ++r) {
                const double score = scores[d * tile.stride + r];
                if ((two_sided_ ? std::abs(score) : score) >= floors[d])
                  consider(tile.first_row + r, d);
              }
            }
          });
        });
  }

 private:
  const Matrix& matrix_;
  const bool two_sided_;
  const Rivals rivals_;
  std::vector<double> thresholds_;
  const LookupLanes* lanes_;
  double lane_bound_;
  Scale grid_;
};

}  // namespace

std::vector<std::uint64_t> sample_step_down(const StepDownProblem& problem, Rivals rivals,
                                            std::uint64_t seed, std::uint64_t draws,
                                            const Control& control) {
  Monitor setup(control);
  const StepDownCounter counter(problem, rivals, setup);
  std::vector<std::int64_t> changes(problem.rows.rows + 1);
  std::mutex mutex;
  for_each_block(counter.seconds_per_draw, {SignSource::random, seed}, 0, draws, control,
                 [&](const Draws& block, auto, Monitor& monitor) {
                   std::vector<std::int64_t> own(changes.size());
                   counter.count(block, own, monitor);
                   const std::lock_guard lock(mutex);
                   for (size_t r = 0; r < own.size(); ++r) changes[r] += own[r];
                 });
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return {changes.begin(), changes.end() - 1};
}

}  // namespace rademacher
