#include "sampling/ball_sampler.hpp"

#include "sampling/coded/draws.hpp"
#include "sampling/lookup/tiles.hpp"
#include "simd/dispatch.hpp"

namespace rademacher {
namespace {

/// A doubled row must sum exactly in doubles, and the whole form in 64-bit integers.
int root_bits(const Gram& gram) {
  return std::min(50 - exponent_above(gram.largest_row_sum),
                  62 - exponent_above(gram.absolute_sum)) /
         2;
}

/// The product of two points' signs depends on the XOR of their codes. So K is added into one table
/// by those, and its transform holds s'Ks for every draw of the batch.
class CodedBall final : public CodedSampler {
 public:
  CodedBall(const Gram& gram, const ScoreUnits& units, int root_bits)
      : gram_(gram), grid_(std::ldexp(1.0, 2 * root_bits)) {
    static_cast<ScoreUnits&>(*this) = units;
  }

  double seconds_per_batch(int bits) const override {
    constexpr double kEntryCycles = 1.5, kRowCycles = 20, kButterflyCycles = 0.7, kDrawCycles = 15;
    const auto m = double(points);
    return (m * (m / 2 * kEntryCycles + kRowCycles) +
            std::ldexp(bits * kButterflyCycles + kDrawCycles, bits)) *
           kSecondsPerCycle;
  }

  void evaluate(const Batches& batches, const PairSuprema& out, unsigned,
                Monitor& monitor) const override {
    const size_t cells = batches.layout.cells(), stride = points + 3;
    std::vector<Code> all_codes(batches.count * stride);
    for (size_t k = 0; k < batches.count; ++k)
      batches.make_codes(k, 0, points, &all_codes[k * stride]);
    std::vector<std::int64_t> tables(batches.count * cells), row(points);
    for (size_t r = 0; r < points; ++r) {
      const double* entries = &gram_.triangle[triangle_start(r)];
      for (size_t c = 0; c < r; ++c)
        row[c] = std::int64_t(2 * entries[c] * grid_ + kRounder - kRounder);
      row[r] = std::int64_t(entries[r] * grid_ + kRounder - kRounder);
      for (size_t k = 0; k < batches.count; ++k) {
        const Code* codes = &all_codes[k * stride];
        std::int64_t* __restrict table = &tables[k * cells];
        const size_t own = codes[r];
#pragma GCC unroll 8
        for (size_t c = 0; c <= r; ++c) table[own ^ codes[c]] += row[c];
      }
      if (r % 16 == 0) monitor.poll(double(r * r) / double(points * points));
    }
    for (size_t step = 1; step < cells; step *= 2) {
      for (size_t start = 0; start < tables.size(); start += 2 * step) {
        for (size_t i = start; i < start + step; ++i) {
          const std::int64_t a = tables[i], b = tables[i + step];
          tables[i] = a + b;
          tables[i + step] = a - b;
        }
      }
    }
    for (size_t d = 0; d < tables.size(); ++d)
      out.plus[d] = out.minus[d] = std::sqrt(std::max(double(tables[d]), 0.0));
  }

 private:
  const Gram& gram_;
  const double grid_;
};

}  // namespace

std::unique_ptr<CodedSampler> BallSampler::coded(double, Monitor&) const {
  return std::make_unique<CodedBall>(*gram_, *this, root_bits_);
}

BallSampler::BallSampler(std::shared_ptr<const Gram> gram)
    : gram_(std::move(gram)), root_bits_(root_bits(*gram_)) {
  points = gram_->points;
  const auto m = double(points);
  exponent = gram_->root_exponent - root_bits_;
  ceiling = 2 * (std::ldexp(std::sqrt(gram_->absolute_sum), root_bits_) + m);
  seconds_per_draw = lookup_seconds(kernel<LookupKernel>().wide, m, m / 2 + 40);
}

Spread BallSampler::spread() const {
  const auto m = double(points);
  const double bound = gram_->eigenvalue_bound;
  const Scale back(gram_->root_exponent);
  // Rounding moves the form by at most m^2 / 2 grid steps, and so its root by less than m.
  return {back(std::sqrt(2 * bound) / m),
          back(std::sqrt(std::min(gram_->absolute_sum, m * bound)) / m),
          bound > 0 ? std::ldexp(1.0, exponent) : 0};
}

// Only the lower triangle is scored, with the entries off the diagonal doubled.
void BallSampler::evaluate(const Draws& draws, const PairSuprema& out, Monitor& monitor) const {
  const LookupLanes& lanes = kernel<LookupKernel>().wide;
  const size_t tile_rows = lanes.tile_rows;
  const double grid = std::ldexp(1.0, 2 * root_bits_);
  const auto fill = [&](LookupJob& job, double* entries, size_t top, size_t left) {
    for (size_t r = 0; r < tile_rows; ++r) {
      const size_t row = std::min(top + r, points - 1);
      const double* line = &gram_->triangle[triangle_start(row)];
      for (size_t c = 0, column = left; c < job.columns; ++c, ++column) {
        entries[c * tile_rows + r] = column < row    ? line[column]
                                     : column == row ? line[row] / 2
                                                     : 0;
      }
    }
    job.reals = {.data = entries, .stride = std::ptrdiff_t(tile_rows), .scale = {2, grid}};
  };
  std::vector<std::int64_t> forms(draws.count);
  const auto use = [&](const ScoredTile& tile) {
    const auto* scores = static_cast<const double*>(tile.scores);
    for (size_t d = 0; d < draws.count; ++d, scores += tile_rows) {
      const std::uint32_t signs = tile.signs[d] >> tile.first_row % kPassColumns;
      std::int64_t form = forms[d];
      for (size_t r = 0; r < tile.rows; ++r) {
        form += std::int64_t(scores[r]) * (std::int64_t(signs >> r & 1) * 2 - 1);
      }
      forms[d] = form;
    }
  };
  score_tiles(lanes, points, draws, monitor, [](size_t rows) { return rows; }, fill, use);
  for (size_t d = 0; d < draws.count; ++d) {
    out.plus[d] = out.minus[d] = std::sqrt(std::max(double(forms[d]), 0.0));
  }
}

}  // namespace rademacher
