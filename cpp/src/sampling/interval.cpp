#include "sampling/interval.hpp"

#include "support.hpp"

namespace rademacher {
namespace {

constexpr int kMostNewtonSteps = 200;

double log_of(double count, double delta) { return std::log(count) - std::log(delta); }

double bernstein(const Spread& spread, double draws, double sample_deviation, double delta) {
  const double log = log_of(4, delta);
  return sample_deviation * std::sqrt(2 * log / draws) +
         spread.range * (7 * log / (3 * (draws - 1)));
}

double independent_half_width(const Moments& moments, const Spread& spread, double delta) {
  const auto n = double(moments.draws);
  if (!std::isfinite(moments.deviation) || !tries_bernstein(spread, moments.draws, delta)) {
    return plain_half_width(spread, n, delta);
  }
  return std::min(plain_half_width(spread, n, delta / 2),
                  bernstein(spread, n, moments.deviation, delta / 2));
}

/// A draw is an even function of its signs, so its variance is at most half of the proxy.
double draw_deviation(const Spread& spread) {
  return std::min(spread.deviation / std::sqrt(2.0), spread.range / 2);
}

/// Catoni's estimate: the zero of a sum of influences, each of which grows only as a logarithm.
/// `width` is 1 / lambda.
double catoni_centre(const Moments& moments, double width) {
  const auto [least, most] =
      std::minmax_element(moments.group_means.begin(), moments.group_means.end());
  double low = *least, high = *most, centre = std::clamp(moments.mean, low, high);
  for (int step = 0; step < kMostNewtonSteps && width > 0; ++step) {
    double sum = 0, slope = 0;
    for (double mean : moments.group_means) {
      const double size = std::abs(mean - centre) / width, growth = size + size * size / 2;
      sum += std::copysign(std::log1p(growth), mean - centre);
      slope += (1 + size) / (1 + growth);
    }
    (sum > 0 ? low : high) = centre;
    const double next = centre + width * sum / slope;
    if (next == centre || std::abs(sum / slope) < 1e-13) break;
    centre = low < next && next < high ? next : (low + high) / 2;
  }
  return centre;
}

/// A centre and a half-width, with which each side misses with probability at most delta / 2.
std::pair<double, double> centre_and_width(const Moments& moments, const Spread& spread,
                                           double delta) {
  if (moments.group_means.empty()) {
    return {moments.mean, independent_half_width(moments, spread, delta) + spread.slack};
  }
  const auto groups = double(moments.group_means.size());
  const auto group_size = double(moments.draws / moments.group_means.size());
  // Neither width depends on the draws, so choosing between them costs nothing.
  const double catoni = coded_half_width(spread, groups, group_size, delta);
  const double cantelli =
      draw_deviation(spread) * std::sqrt((2 / delta - 1) / double(moments.draws));
  if (!(catoni < cantelli)) return {moments.mean, cantelli + spread.slack};
  const double log = log_of(2, delta),
               group_deviation = draw_deviation(spread) / std::sqrt(group_size);
  const double width = group_deviation * groups / std::sqrt(2 * log * (groups - 2 * log));
  return {catoni_centre(moments, width), catoni + spread.slack};
}

}  // namespace

double plain_half_width(const Spread& spread, double draws, double delta) {
  return std::min(spread.deviation, spread.range / 2) * std::sqrt(2 * log_of(2, delta) / draws);
}

double coded_half_width(const Spread& spread, double groups, double group_size, double delta) {
  const double log = log_of(2, delta);
  if (groups <= 2 * log) return HUGE_VAL;
  return draw_deviation(spread) * std::sqrt(2 * log / ((groups - 2 * log) * group_size));
}

// The lesser of two limits costs half of delta each. Whether to pay is settled without looking at
// the draws: only if Bernstein's fixed term leaves it room to win.
bool tries_bernstein(const Spread& spread, std::uint64_t draws, double delta) {
  const auto n = double(draws);
  return draws >= 2 && bernstein(spread, n, 0, delta / 2) < plain_half_width(spread, n, delta) / 2;
}

Interval interval_for(const Moments& moments, const Spread& spread, double delta) {
  const auto [centre, width] = centre_and_width(moments, spread, delta);
  const double ceiling = spread.range + spread.slack, value = std::clamp(centre, 0.0, ceiling);
  return {.value = value,
          .lower = std::max(value - width, 0.0),
          .upper = std::min(value + width, ceiling)};
}

double upper_limit(const Moments& moments, const Spread& spread, double delta) {
  return interval_for(moments, spread, 2 * delta).upper;
}

void check_tolerance(double tolerance) {
  if (!(tolerance > 0 && std::isfinite(tolerance))) {
    refuse("tolerance must be positive and finite; got ", tolerance, ".");
  }
}

std::uint64_t draws_for(const Spread& spread, double tolerance, double delta) {
  check_tolerance(tolerance);
  const double ratio = plain_half_width(spread, 1, delta) / std::max(tolerance - spread.slack, 0.0);
  const double draws = std::floor(ratio * ratio * (1 + 1e-9)) + 1;
  if (!(draws <= kMostDraws)) {
    refuse("tolerance=", tolerance, " needs ", draws, " draws, and the limit is ",
           double(kMostDraws), ". Ask for a larger tolerance.");
  }
  return std::max<std::uint64_t>(std::uint64_t(draws), 2);
}

void check_delta(double delta) {
  if (!(delta > 0 && delta < 1))
    refuse("delta must lie strictly between 0 and 1; got ", delta, ".");
}

void check_draws(std::uint64_t draws) {
  if (draws == 0 || draws > kMostDraws) {
    refuse("draws must be from 1 to ", double(kMostDraws), "; got ", draws, ".");
  }
}

}  // namespace rademacher
