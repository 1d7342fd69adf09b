#include "sampling/local_ball/sampler.hpp"

#include "sampling/coded/rows.hpp"
#include "sampling/local_ball/job.hpp"
#include "simd/dispatch.hpp"

namespace rademacher {
namespace {

constexpr double kCyclesPerScore = 16;
// All directions' scores are held for this many draws at once.
constexpr size_t kDrawsAtOnce = 512;

/// Gathers tiles of scores, and then solves for each draw's supremum.
class Solver {
 public:
  Solver(const std::vector<double>& ratios, size_t most_draws, const ScoreUnits& units)
      : ratios_(ratios),
        unit_(std::ldexp(units.factor, units.exponent)),
        squares_(ceil_div(most_draws, kLocalDraws) * kLocalDraws * ratios.size()) {}

  /// A tile's score stands for slope * score + offset.
  void add(const ScoredTile& tile, size_t draws, double slope, double offset) {
    with_scores(tile, [&](const auto* scores) {
      for (size_t d = 0; d < draws; ++d, scores += tile.stride) {
        double* square =
            &squares_[(d / kLocalDraws * ratios_.size() + tile.first_row) * kLocalDraws +
                      d % kLocalDraws];
        for (size_t r = 0; r < tile.rows; ++r) {
          const double score = (slope * scores[r] + offset) * unit_;
          square[r * kLocalDraws] = score * score;
        }
      }
    });
  }

  void solve(size_t draws, double* plus, double* minus, Monitor& monitor) {
    for (size_t start = 0; start < draws; start += kLocalDraws) {
      double sums[kLocalDraws], *squares = &squares_[start * ratios_.size()];
      kernel<LocalBallKernel>().least_sums(squares, ratios_.data(), ratios_.size(), sums);
      std::fill_n(squares, kLocalDraws * ratios_.size(), 0.0);
      for (size_t d = start; d < std::min(draws, start + kLocalDraws); ++d)
        plus[d] = minus[d] = std::sqrt(sums[d - start]);
    }
    monitor.poll();
  }

 private:
  const std::vector<double>& ratios_;
  const double unit_;
  std::vector<double> squares_;
};

/// No supremum is over the norm of the signs.
ScoreUnits units_for(size_t points) {
  return {.points = points, .ceiling = 4 * std::sqrt(double(points))};
}

class CodedLocalBall final : public CodedSampler {
 public:
  CodedLocalBall(CodedRows rows, const std::vector<double>& ratios)
      : rows_(std::move(rows)), ratios_(ratios) {
    static_cast<ScoreUnits&>(*this) = units_for(rows_.points);
  }

  double seconds_per_batch(int bits) const override {
    // Each batch packs the matrix again, which costs as much as four more batches' scatter.
    const double packing = 4 * rows_.seconds_per_batch(kLeastTableBits, 0);
    return rows_.seconds_per_batch(bits, kCyclesPerScore) + packing;
  }

  void evaluate(const Batches& batches, const PairSuprema& out, unsigned,
                Monitor& monitor) const override {
    const size_t cells = batches.layout.cells();
    Solver solver(ratios_, cells, rows_);
    for (size_t k = 0; k < batches.count; ++k) {
      const Batches one{
          .layout = batches.layout, .seed = batches.seed, .first = batches.first + k, .count = 1};
      const size_t draws = batches.layout.draws_in(one.first) + 1;
      CodedRows::Tables tables(rows_, one, CodedRows::last_row);
      for (size_t tile = 0; tile < rows_.tiles(); ++tile) {
        tables.each_scored(
            tile, monitor, double(k) / double(batches.count),
            [&](size_t, const ScoredTile& scored) { solver.add(scored, draws, 1, 0); });
      }
      solver.solve(draws, out.plus + k * cells, out.minus + k * cells, monitor);
    }
  }

 private:
  const CodedRows rows_;
  const std::vector<double>& ratios_;
};

}  // namespace

LocalBallSampler::LocalBallSampler(std::shared_ptr<const Matrix> directions,
                                   std::vector<double> ratios, Monitor& monitor)
    : rows_(std::move(directions), {}, monitor), ratios_(std::move(ratios)) {
  static_cast<ScoreUnits&>(*this) = units_for(rows_.points);
  seconds_per_draw =
      rows_.seconds_per_draw() + double(ratios_.size()) * kCyclesPerScore * kSecondsPerCycle;
  for (double& ratio : ratios_) ratio = std::min(ratio, kLargestRatio);
  ratios_.resize(ceil_div(ratios_.size(), kLocalDirections) * kLocalDirections);
}

void LocalBallSampler::evaluate(const Draws& draws, const PairSuprema& out,
                                Monitor& monitor) const {
  Solver solver(ratios_, std::min(draws.count, kDrawsAtOnce), rows_);
  const double offset = rows_.signed_score(0), slope = rows_.signed_score(1) - offset;
  for (size_t start = 0; start < draws.count; start += kDrawsAtOnce) {
    const size_t count = std::min(kDrawsAtOnce, draws.count - start);
    rows_.score(draws.part(start, count), monitor,
                [&](const ScoredTile& tile) { solver.add(tile, count, slope, offset); });
    solver.solve(count, out.plus + start, out.minus + start, monitor);
  }
}

std::unique_ptr<CodedSampler> LocalBallSampler::coded(double, Monitor& monitor) const {
  const double bound = rows_.matrix->extent_sum * (1 + 1e-7);
  return std::make_unique<CodedLocalBall>(CodedRows(rows_, bound, /*allowed_rounding=*/0, monitor),
                                          ratios_);
}

}  // namespace rademacher
