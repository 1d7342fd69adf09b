// The one subset of a walk that has the greatest sum of signs. The samplers find only that sum.
#pragma once

#include "run/chunks.hpp"
#include "sampling/subsets/job.hpp"

namespace rademacher {

/// After how many steps that subset is first met. `signs` has +1 or -1 for each point.
inline size_t best_on_walk(const std::uint32_t* steps, size_t count, const std::int8_t* signs,
                           bool with_empty, Monitor& monitor) {
  constexpr size_t kStepsPerPoll = 1 << 20;
  std::int32_t sum = 0, best = with_empty ? 0 : INT32_MIN;
  size_t taken = 0;
  for (size_t i = 0; i < count; ++i) {
    if (i % kStepsPerPoll == 0) monitor.poll();
    const int sign = signs[steps[i] >> kStepFlagBits];
    sum += steps[i] & kStepRemoves ? -sign : sign;
    if (sum > best && steps[i] & kStepEnds) {
      best = sum;
      taken = i + 1;
    }
  }
  return taken;
}

}  // namespace rademacher
