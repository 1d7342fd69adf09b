#include "run/chunks.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "run/cores.hpp"

namespace rademacher {
namespace {

// Often enough for Ctrl-C to feel immediate, seldom enough for a slow callback to cost little.
constexpr std::chrono::milliseconds kReportInterval{50};
// Starting and joining a thread takes about 50 microseconds, so each must get more work than that.
constexpr double kLeastSecondsPerThread = 2e-4;
// Each has its own scratch memory.
constexpr unsigned kMostThreads = 1024;

}  // namespace

void Monitor::poll(double share_of_chunk) {
  if ((job_ && job_->stopped) || (control_.cancel && *control_.cancel)) throw Cancelled();
  if (worker_ != 0 || !control_.progress || Clock::now() - reported_ < kReportInterval) return;
  if (job_) share_ = std::max(share_, (double(job_->done) + share_of_chunk) / double(job_->chunks));
  control_.progress(share_);
  reported_ = Clock::now();
}

unsigned thread_limit(const Control& control) {
  return std::min(control.threads ? control.threads : default_threads(), kMostThreads);
}

unsigned parallelism(const Control& control) {
  return std::min(thread_limit(control), usable_cores());
}

unsigned worker_count(const Control& control, double seconds) {
  const double useful = seconds / kLeastSecondsPerThread;
  return useful < 2 ? 1 : unsigned(std::min<double>(useful, thread_limit(control)));
}

Control without_progress(const Control& control) {
  Control quiet{control.threads, nullptr, control.cancel};
  if (control.progress) quiet.progress = [&control](double) { control.progress(0); };
  return quiet;
}

void run_ranges(std::size_t count, std::size_t step, double seconds, Monitor& monitor,
                const std::function<void(std::size_t, std::size_t, Monitor&)>& task) {
  const std::size_t steps = (count + step - 1) / step;
  const auto workers =
      unsigned(std::min<std::size_t>(worker_count(monitor.control(), seconds), steps));
  if (workers <= 1) return task(0, count, monitor);
  run_chunks(workers, workers, without_progress(monitor.control()),
             [&](std::uint64_t part, Monitor& own) {
               task(steps * part / workers * step,
                    std::min<std::size_t>(count, steps * (part + 1) / workers * step), own);
             });
}

void run_chunks(std::uint64_t chunks, unsigned workers, const Control& control,
                const std::function<void(std::uint64_t, Monitor&)>& task) {
  Monitor::Job job;
  job.chunks = chunks;
  std::mutex mutex;
  std::condition_variable finished;
  std::size_t finished_helpers = 0;
  std::exception_ptr failure;

  const auto guarded = [&](const auto& action) {
    try {
      action();
    } catch (const std::exception&) {
      if (!job.stopped.exchange(true)) failure = std::current_exception();
    }
  };
  const auto take_chunks = [&](Monitor& monitor) {
    for (std::uint64_t chunk; (chunk = job.next++) < chunks; ++job.done) {
      monitor.poll();
      task(chunk, monitor);
    }
  };

  // Joins on every way out, since a callback may throw something that is no std::exception.
  struct Helpers {
    Monitor::Job& job;
    std::vector<std::thread> threads;
    ~Helpers() {
      job.stopped = true;
      for (auto& thread : threads) thread.join();
    }
  };
  {
    Helpers helpers{job, {}};
    try {
      for (unsigned worker = 1; worker < std::min<std::uint64_t>(workers, chunks); ++worker) {
        helpers.threads.emplace_back([&, worker] {
          Monitor monitor(control, job, worker);
          guarded([&] { take_chunks(monitor); });
          const std::lock_guard lock(mutex);
          ++finished_helpers;
          finished.notify_one();
        });
      }
    } catch (const std::system_error&) {
      // The system has no more threads to give. Those that started do all the chunks.
    }
    Monitor monitor(control, job, 0);
    const auto all_finished = [&] {
      std::unique_lock lock(mutex);
      return finished.wait_for(lock, kReportInterval / 2,
                               [&] { return finished_helpers == helpers.threads.size(); });
    };
    guarded([&] {
      take_chunks(monitor);
      while (!all_finished()) monitor.poll();
    });
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace rademacher
