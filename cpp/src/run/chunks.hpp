// The one way that work is shared out, reported and stopped.
//
// A job is a count of numbered chunks. Workers take the next number from an atomic counter, and
// their results are integers that add in any order. The calling thread is worker 0, and only it
// runs the progress callback, so a callback may hold a lock such as Python's. Threads last for one
// call, because a standing pool would not survive fork.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>

#include "rademacher/rademacher.hpp"

namespace rademacher {

/// A worker's link to its job, through which it reports progress and learns that it must stop.
/// Long loops call poll() at least every few milliseconds.
class Monitor {
 public:
  struct Job {
    std::uint64_t chunks = 1;
    std::atomic<std::uint64_t> next{0}, done{0};
    std::atomic<bool> stopped{false};
  };

  /// For set-up on the calling thread, which can be stopped and reports no progress.
  explicit Monitor(const Control& control) : control_(control) {}
  Monitor(const Control& control, const Job& job, unsigned worker)
      : control_(control), job_(&job), worker_(worker) {}

  /// Throws if the job must stop.
  void poll(double share_of_chunk = 0);
  const Control& control() const { return control_; }
  unsigned worker() const { return worker_; }

 private:
  using Clock = std::chrono::steady_clock;
  const Control& control_;
  const Job* job_ = nullptr;
  unsigned worker_ = 0;
  double share_ = 0;
  Clock::time_point reported_ = Clock::now();
};

/// The threads that a caller allows.
unsigned thread_limit(const Control& control);

/// The threads that can really run at once.
unsigned parallelism(const Control& control);

/// The threads worth starting for a job of this predicted length.
unsigned worker_count(const Control& control, double seconds);

/// For set-up on several threads: the callback still runs, but is told that nothing is done yet.
Control without_progress(const Control& control);

/// Cuts `count` lines into a range for each useful thread, at multiples of `step`, and runs
/// task(first, last, monitor) on each. It is for set-up, so it reports no progress.
void run_ranges(std::size_t count, std::size_t step, double seconds, Monitor& monitor,
                const std::function<void(std::size_t, std::size_t, Monitor&)>& task);

/// Runs task(chunk, monitor) for each chunk, and rethrows the first failure.
void run_chunks(std::uint64_t chunks, unsigned workers, const Control& control,
                const std::function<void(std::uint64_t, Monitor&)>& task);

}  // namespace rademacher
