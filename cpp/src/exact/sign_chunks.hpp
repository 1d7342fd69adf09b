// What the kernels' drivers share: cutting the sign vectors into chunks, and sharing those out.
#pragma once

#include "exact/enumerate.hpp"
#include "exact/sinks.hpp"
#include "simd/dispatch.hpp"

namespace rademacher {

/// In a chunk the lowest `bits` signs take every value, and the others are fixed.
class SignChunks {
 public:
  /// A chunk has from `least_bits` to `most_bits` signs. If a block is smaller, the kernel gets
  /// `padding` more signs in front, which must not affect a score.
  SignChunks(SignBlocks blocks, int least_bits, int most_bits, double seconds,
             const Control& control)
      : padding(std::max(least_bits - blocks.bits, 0)),
        workers(worker_count(control, seconds)),
        control_(control) {
    const int block_bits = blocks.bits + padding;
    const double block_seconds = seconds / double(blocks.last - blocks.first);
    const double wanted_seconds =
        workers == 1 ? kChunkSeconds : std::min(kChunkSeconds, seconds / (8.0 * workers));
    const int halvings = std::max(exponent_above(block_seconds / wanted_seconds), 0);
    bits = std::clamp(block_bits - halvings, least_bits, most_bits);
    first_ = blocks.first << (block_bits - bits);
    count_ = (blocks.last - blocks.first) << (block_bits - bits);
    workers = unsigned(std::min<std::uint64_t>(workers, count_));
  }

  /// Calls visit(index of the chunk's first sign vector, monitor) for each chunk.
  template <class Visit>
  void each(Visit visit) const {
    run_chunks(count_, workers, control_, [&](std::uint64_t chunk, Monitor& monitor) {
      visit((first_ + chunk) << bits, monitor);
    });
  }

  /// The same with visit(first, the worker's sink, monitor), and adds up the sinks' answers.
  template <class Visit>
  Answer collect(const Enumeration& job, Visit visit) const {
    std::vector<std::unique_ptr<Sink>> sinks(workers);
    for (auto& sink : sinks) sink = make_sink(job.query, job.problem);
    each([&](std::uint64_t first, Monitor& monitor) {
      visit(first, *sinks[monitor.worker()], monitor);
    });
    Answer answer = sinks[0]->finish();
    for (unsigned worker = 1; worker < workers; ++worker) answer += sinks[worker]->finish();
    answer.drop_repeats(padding);
    return answer;
  }

  const int padding;
  unsigned workers;
  int bits;

 private:
  // Long enough to repay a chunk's start, short enough to stop at once.
  static constexpr double kChunkSeconds = 0.01;
  const Control& control_;
  std::uint64_t first_, count_;
};

/// Scratch memory: a buffer for each worker.
template <class T>
class PerWorker {
 public:
  PerWorker(const SignChunks& chunks, size_t count) {
    for (unsigned worker = 0; worker < chunks.workers; ++worker) buffers_.emplace_back(count);
  }
  T* operator[](const Monitor& monitor) const { return buffers_[monitor.worker()].data(); }
  const std::vector<Buffer<T>>& all() const { return buffers_; }

 private:
  std::vector<Buffer<T>> buffers_;
};

}  // namespace rademacher
