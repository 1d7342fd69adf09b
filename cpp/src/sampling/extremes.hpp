// Keeps each draw's highest and lowest score as tiles of rows pass, and who set each record.
#pragma once

#include "sampling/lookup/job.hpp"
#include "simd/simd.hpp"

namespace rademacher {
namespace {

template <class Score, size_t kRows>
struct Extremes {
  static void note_records(const ExtremesJob& job, size_t draw, const Score* scores) {
    Score highest = Score(job.highest[draw]), lowest = Score(job.lowest[draw]);
    constexpr size_t kStep = Vec<Score>::size;
    for (size_t start = 0; start < kRows; start += kStep) {
      const auto some = load(scores + start);
      for (uint64_t left = ((some > highest) | (some < lowest)).mask(); left;
           left = ((some > highest) | (some < lowest)).mask()) {
        const size_t r = start + __builtin_ctzll(left);
        const Score score = scores[r];
        if (job.best && score > highest) job.best[draw] = int64_t(job.first_row + r);
        if (job.best && score < lowest) job.worst[draw] = int64_t(job.first_row + r);
        if (job.widening) {
          job.widening[job.first_row + r] +=
              int64_t(greater(double(score) - highest, double(lowest) - score));
        }
        highest = greater(highest, score);
        lowest = lesser(lowest, score);
      }
    }
    job.highest[draw] = highest;
    job.lowest[draw] = lowest;
  }

  static void run(const ExtremesJob& shared) {
    const ExtremesJob job = shared;
    const Score* scores = static_cast<const Score*>(job.scores);
    for (size_t d = 0; d < job.draws; ++d, scores += kRows) {
      if (job.first_row == 0) {
        job.highest[d] = job.lowest[d] = scores[0];
        if (job.best) job.best[d] = job.worst[d] = 0;
      }
      Vec<Score> high = load(scores), low = high;
      UNROLLED for (size_t r = Vec<Score>::size; r < kRows; r += Vec<Score>::size) {
        high = max(high, load(scores + r));
        low = min(low, load(scores + r));
      }
      if (!any((high > Score(job.highest[d])) | (low < Score(job.lowest[d])))) continue;
      if (job.best || job.widening) {
        note_records(job, d, scores);
      } else {
        Score highest = scores[0], lowest = scores[0];
        if constexpr (std::is_integral_v<Score>) {
          for (size_t r = 0; r < kRows; ++r) {
            highest = greater(highest, scores[r]);
            lowest = lesser(lowest, scores[r]);
          }
        } else {
          highest = reduce_max(high);
          lowest = reduce_min(low);
        }
        job.highest[d] = greater<double>(job.highest[d], highest);
        job.lowest[d] = lesser<double>(job.lowest[d], lowest);
      }
    }
  }
};

}  // namespace
}  // namespace rademacher
