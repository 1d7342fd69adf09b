#include "sampling/sampler.hpp"

#include <mutex>

#include "sampling/coded/draws.hpp"

namespace rademacher {
namespace {

// More draws repay a look-up table better, but their running sums must stay in L2.
constexpr size_t kMostBlockDraws = 2048;

}  // namespace

std::unique_ptr<CodedSampler> Sampler::coded(double, Monitor&) const { return nullptr; }

void for_each_block(double seconds_per_draw, const SignSource& source, std::uint64_t first,
                    std::uint64_t last, const Control& control,
                    const std::function<void(const Draws&, std::uint64_t, Monitor&)>& use) {
  const std::uint64_t count = last - first;
  if (count == 0) return;
  const unsigned workers = worker_count(control, seconds_per_draw * double(count));
  const std::uint64_t even_blocks = ceil_div(ceil_div(count, kMostBlockDraws), workers) * workers;
  const std::uint64_t size = ceil_div(ceil_div(count, even_blocks), kLanes) * kLanes;
  run_chunks(ceil_div(count, size), workers, control, [&](std::uint64_t block, Monitor& monitor) {
    const std::uint64_t offset = block * size;
    use(Draws(source, first + offset, std::min(size, count - offset)), offset, monitor);
  });
}

Tally tally(const Sampler& sampler, const SignSource& source, std::uint64_t first,
            std::uint64_t last, const Control& control) {
  Tally total;
  std::mutex mutex;
  for_each_block(sampler.seconds_per_draw, source, first, last, control,
                 [&](const Draws& draws, auto, Monitor& monitor) {
                   double plus[kMostBlockDraws], minus[kMostBlockDraws];
                   sampler.evaluate(draws, {plus, minus}, monitor);
                   const Tally block = Tally::of({plus, minus}, draws.count, sampler);
                   const std::lock_guard lock(mutex);
                   total += block;
                 });
  return total;
}

void suprema(const Sampler& sampler, const SignSource& source, std::uint64_t count, double* values,
             std::int64_t* best, const Control& control) {
  const Scale scale(sampler.exponent);
  for_each_block(sampler.seconds_per_draw, source, 0, count, control,
                 [&](const Draws& draws, std::uint64_t offset, Monitor& monitor) {
                   double minus[kMostBlockDraws], *plus = values + offset;
                   sampler.evaluate(draws, {plus, minus, best ? best + offset : nullptr}, monitor);
                   for (size_t d = 0; d < draws.count; ++d) {
                     plus[d] = scale(plus[d] * sampler.factor / double(sampler.points));
                   }
                 });
}

}  // namespace rademacher
