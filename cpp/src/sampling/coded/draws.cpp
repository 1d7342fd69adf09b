#include "sampling/coded/draws.hpp"

#include <mutex>

#include "simd/dispatch.hpp"
#include "simd/mix.hpp"

namespace rademacher {
namespace {

// Catoni's limit at delta is no wider than that of independent draws with 4 ln(1 / delta) groups.
// Risk bounds ask for a tenth of delta, and a few more groups leave room for rounding.
constexpr double kGroupsPerLog = 4.6, kBoundsShareOfDelta = 0.1;
// An estimate with a larger delta than this may still go into a risk bound at this one.
constexpr double kUsualDelta = 0.05;
// Rounding may take this share of the half-width.
constexpr double kSlackShare = 0.05;
// Smaller groups would lose too much to those of them that are one draw short.
constexpr std::uint64_t kLeastGroupSize = 10;
// Coded draws must be counted this many times cheaper: to be chosen at all, and where independent
// ones might have had a narrower interval from their own variance.
constexpr double kLeastGain = 1.25, kLeastGainOverBernstein = 8;
// One pass over the matrix serves this many batches, whose running results stay in L2.
constexpr std::uint64_t kMostBatchesAtOnce = 48, kMostCellsAtOnce = 1 << 15;

std::uint64_t least_groups(double delta) {
  return std::uint64_t(std::ceil(
      kGroupsPerLog * -(std::log(std::min(delta, kUsualDelta)) + std::log(kBoundsShareOfDelta))));
}

/// The draws that so many groups need, or 0 if they cannot give an interval as narrow as is asked.
std::uint64_t draws_in_groups(std::uint64_t groups, const Spread& spread, const SampleSize& size,
                              double target) {
  const double room = target - spread.slack;
  const double ratio = coded_half_width(spread, double(groups), 1, size.delta) / room;
  const double least_size = std::floor(ratio * ratio * (1 + 1e-9)) + 1;
  if (!(room > 0 && least_size * double(groups) <= kMostDraws)) return 0;
  const std::uint64_t least = std::max(std::uint64_t(least_size), kLeastGroupSize) * groups;
  return size.tolerance ? least : size.draws >= least ? size.draws : 0;
}

}  // namespace

std::uint64_t Batches::key(size_t k) const {
  return mix(mix(~seed * kStride) + (first + k + 1) * kStride);
}

void Batches::make_codes(size_t k, size_t first_point, size_t points, Code* codes) const {
  kernel<CodedKernel>().make_codes(key(k), first_point / 4, points, layout.bits, codes);
}

std::optional<CodedPlan> plan_coded(const Sampler& sampler, const Spread& spread,
                                    const SampleSize& size, Monitor& monitor) {
  const std::uint64_t fewest = least_groups(size.delta);
  const std::uint64_t independent =
      size.tolerance ? draws_for(spread, *size.tolerance, size.delta) : size.draws;
  if (independent < fewest * kLeastGroupSize || !(spread.deviation > 0)) return std::nullopt;
  const double target = size.tolerance.value_or(
      plain_half_width(spread, double(independent), size.delta) + spread.slack);
  CodedPlan plan{.sampler = sampler.coded(kSlackShare * target, monitor), .spread = spread};
  if (!plan.sampler) return std::nullopt;
  plan.spread.slack += plan.sampler->slack;

  const bool may_lose = !size.tolerance && tries_bernstein(spread, independent, size.delta);
  double least_seconds = sampler.seconds_per_draw * double(independent) /
                         (may_lose ? kLeastGainOverBernstein : kLeastGain);
  double batch_seconds[kMostTableBits + 1];
  for (int bits = kLeastTableBits; bits <= kMostTableBits; ++bits)
    batch_seconds[bits] = plan.sampler->seconds_per_batch(bits);
  for (std::uint64_t groups = fewest; groups <= 2 * fewest; ++groups) {
    CodedLayout layout{.draws = draws_in_groups(groups, plan.spread, size, target),
                       .groups = groups};
    for (layout.bits = kLeastTableBits; layout.draws && layout.bits <= kMostTableBits;
         ++layout.bits) {
      const double seconds = batch_seconds[layout.bits] * double(layout.batches());
      if (seconds >= least_seconds) continue;
      least_seconds = seconds;
      plan.layout = layout;
    }
  }
  if (plan.layout.draws == 0) return std::nullopt;
  return plan;
}

void for_each_batches(const CodedPlan& plan, size_t parts, std::uint64_t seed, std::uint64_t first,
                      std::uint64_t last, const Control& control,
                      const std::function<void(const Batches&, unsigned, Monitor&)>& use) {
  const std::uint64_t count = last - first;
  const unsigned workers =
      worker_count(control, plan.sampler->seconds_per_batch(plan.layout.bits) * double(count));
  std::uint64_t blocks =
      ceil_div(count, std::min(kMostBatchesAtOnce, kMostCellsAtOnce >> plan.layout.bits));
  const auto block_of = [&](std::uint64_t block) {
    const auto start = std::uint64_t(uint128{count} * block / blocks);
    const auto end = std::uint64_t(uint128{count} * (block + 1) / blocks);
    return Batches{
        .layout = plan.layout, .seed = seed, .first = first + start, .count = end - start};
  };
  // Each block reads the whole matrix. So where blocks are few, threads share its rows instead.
  if (workers > 1 && blocks < 4 * workers && parts >= 4 * workers) {
    for (std::uint64_t block = 0; block < blocks; ++block) {
      Control part = control;
      if (control.progress) {
        part.progress = [&](double share) {
          control.progress((double(block) + share) / double(blocks));
        };
      }
      Monitor monitor(part);
      use(block_of(block), workers, monitor);
    }
    return;
  }
  blocks = std::min(ceil_div(blocks, workers) * workers, count);
  run_chunks(blocks, workers, control,
             [&](std::uint64_t block, Monitor& monitor) { use(block_of(block), 1, monitor); });
}

Tally tally_batches(const Batches& batches, const PairSuprema& suprema, const ScoreUnits& units) {
  Tally total;
  for (size_t k = 0; k < batches.count; ++k) {
    const size_t start = k * batches.layout.cells() + 1;  // Draw 0 has every sign +1.
    const PairSuprema own{suprema.plus + start, suprema.minus + start};
    total.add_to_group(Tally::of(own, batches.layout.draws_in(batches.first + k), units),
                       batches.layout.group_of(batches.first + k));
  }
  return total;
}

Tally tally(const CodedPlan& plan, std::uint64_t seed, std::uint64_t first, std::uint64_t last,
            const Control& control) {
  Tally total;
  std::mutex mutex;
  for_each_batches(plan, plan.sampler->parts(), seed, first, last, control,
                   [&](const Batches& batches, unsigned workers, Monitor& monitor) {
                     const Buffer<double> plus(batches.count << plan.layout.bits),
                         minus(batches.count << plan.layout.bits);
                     plan.sampler->evaluate(batches, {plus.data(), minus.data()}, workers, monitor);
                     const Tally block =
                         tally_batches(batches, {plus.data(), minus.data()}, *plan.sampler);
                     const std::lock_guard lock(mutex);
                     total += block;
                   });
  return total;
}

}  // namespace rademacher
