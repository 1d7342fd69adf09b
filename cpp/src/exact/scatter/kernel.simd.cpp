// The threshold scatter, for many unlike rows.
//
// A row can win only where its score is high. The lowest signs lie across the lanes, and the next
// index the cells of a table. Each row's gains over those are sorted, so for each prefix only the
// cells where some lane passes a threshold are visited, and raised with max. A lane that ends at
// the threshold or above has seen its winner. The few others are finished over all rows, unless the
// query has no use for them. Entries go a cache line at a time, off a list that is made first, so
// that they can be prefetched and few branches are unpredictable.
#include "exact/prefix_walk.hpp"
#include "exact/scatter/job.hpp"

namespace rademacher {
namespace {

template <class Lane>
class Scatter {
 public:
  static int128 run(const ScatterJob& job) {
    Scatter state(job);
    state.clear_cells();
    int128 total = 0;
    for_each_prefix(job.walk, log2_of(kWidth) + job.cell_bits, [&](int64_t baseline) {
      if (job.skips_low) {
        state.scatter_few_rows();
        state.hand_over_high_cells();
        return;
      }
      state.scatter_all_rows();
      state.finish_low_cells();
      if (job.sink) {
        state.hand_over_cells(baseline);
      } else {
        total += state.sum_cells();
      }
    });
    return total;
  }

 private:
  using Lanes = Vec<Lane>;
  static constexpr int kSize = log2_of(sizeof(Lane));
  static constexpr bool kWide = sizeof(Lane) == 8;
  static constexpr size_t kWidth = Lanes::size, kLookAhead = 16;
  static constexpr int kShift = kWide ? kScatterIndexBits : 0;
  // A wide key is the bits of a normal, positive double, which max can order.
  static constexpr int64_t kBias = kWide ? int64_t{1} << 52 : kLaneBias[kSize];
  static constexpr Lane kEmpty = Lane(kSize == 1 ? INT16_MIN : kSize == 2 ? INT32_MIN : 0);
  static constexpr size_t kMostLines = 1 << (kScatterIndexBits - kScatterLineBits);
  static constexpr size_t kFlushAt = 2048;

  explicit Scatter(const ScatterJob& job)
      : job_(job),
        rows_(job.walk.rows),
        count_(kWidth << job.cell_bits),
        cells_(static_cast<Lane*>(job.cells)),
        words_(static_cast<Word<Lane>*>(job.keys)),
        keys_(reinterpret_cast<Lane*>(words_ + rows_)),
        threshold_(key_of(lesser(greater(job.threshold, -kLaneBound[kSize]), kLaneBound[kSize]))) {}

  static Lane key_of(double score) { return Lane((to_integer(score) + kBias) * (1 << kShift)); }

  void clear_cells() {
    for (size_t i = 0; i < count_; i += kWidth) store(cells_ + i, Lanes(kEmpty));
  }

  void scatter_lines(uint32_t* lines, size_t count) const {
    const int row_shift = job_.cell_bits - kScatterLineBits;
    const int64_t* entries = job_.entries;
    const Lane* patterns = static_cast<const Lane*>(job_.patterns);
    const Word<Lane>* words = words_;
    Lane* cells = cells_;
    std::memset(lines + count, 0, kLookAhead * sizeof *lines);
    size_t next = lines[0];
    for (size_t i = 0; i < count; ++i) {
      const size_t number = next, row = number >> row_shift;
      next = lines[i + 1];
      __builtin_prefetch(entries + lines[i + kLookAhead] * kScatterLine);
      const auto* line = reinterpret_cast<const char*>(entries + number * kScatterLine);
      const Lanes key = load(patterns + row * kWidth) + broadcast<Lane>(words[row]);
      // A line's cells are distinct, so all can be read before any is written, and no read has to
      // guess whether it depends on an earlier write of the line.
      Lane* cell[kScatterLine];
      Lanes raised[kScatterLine];
      UNROLLED for (size_t e = 0; e < kScatterLine; ++e) {
        // Separate reads leave the gain to be broadcast straight from memory.
        uint16_t low;
        Word<Lane> gain;
        std::memcpy(&low, line + 8 * e, sizeof low);
        std::memcpy(&gain, line + 8 * (e + 1) - sizeof gain, sizeof gain);
        cell[e] = cells + (kWide ? low % (1 << kScatterIndexBits) * kWidth : low);
        raised[e] = lane_max(load(cell[e]), key + broadcast<Lane>(gain));
      }
      UNROLLED for (size_t e = 0; e < kScatterLine; ++e) store(cell[e], raised[e]);
    }
  }

  Vec<double> buckets_from(size_t row) const {
    const auto bucket =
        load(job_.walk.scores + row) * load(job_.slopes + row) + load(job_.offsets + row);
    return min(max(bucket, Vec<double>(0.0)), Vec<double>(kScatterBuckets - 1));
  }

  void find_depths() const {
    const size_t rows = rows_;
    const double* scores = job_.walk.scores;
    Word<Lane>* __restrict words = words_;
    Lane* __restrict keys = keys_;
    uint32_t* __restrict depths = job_.row_depths;
    for (size_t r = 0; r < rows; ++r) words[r] = to_word(key_of(scores[r]));
    if constexpr (sizeof(Lane) < 4) {
      for (size_t r = 0; r < rows; ++r) keys[r] = Lane(words[r]);
    }
    for (size_t start = 0; start < rows; start += kRowGroup) {
      double buckets[kRowGroup];
      UNROLLED for (size_t r = 0; r < kRowGroup; r += Vec<double>::size) {
        store(buckets + r, buckets_from(start + r));
      }
      for (size_t r = 0; r < kRowGroup; ++r) {
        depths[start + r] = uint32_t(int32_t(buckets[r])) * uint32_t(rows) + uint32_t(start + r);
      }
    }
    const uint16_t* table = job_.depths;
#pragma GCC unroll 8
    for (size_t r = 0; r < rows; ++r) depths[r] = table[depths[r]];
  }

  // Each row writes a whole run of line numbers, and the next overwrites the spare ones.
  static constexpr size_t kRun = 16;
  static void list_lines(uint32_t* lines, Vec<uint32_t> first, uint32_t depth) {
    static constexpr uint32_t kCounting[kRun] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                 8, 9, 10, 11, 12, 13, 14, 15};
    uint32_t done = 0;
    do {
      UNROLLED for (size_t i = 0; i < kRun; i += Vec<uint32_t>::size) {
        store(lines + done + i, first + done + load(kCounting + i));
      }
      done += kRun;
    } while (__builtin_expect(done < depth, 0));
  }

  void scatter_all_rows() const {
    constexpr size_t kRowsAtOnce = 4;
    uint32_t lines[kFlushAt + kRowsAtOnce * kMostLines + kRun + kLookAhead];
    find_depths();
    const uint32_t* row_depths = job_.row_depths;
    const Vec<uint32_t> lines_per_row(1u << (job_.cell_bits - kScatterLineBits));
    Vec<uint32_t> first(0u);
    size_t count = 0;
    for (size_t r = 0, rows = rows_; r < rows; r += kRowsAtOnce) {
      uint32_t depths[kRowsAtOnce];
      UNROLLED for (size_t i = 0; i < kRowsAtOnce; ++i) depths[i] = row_depths[r + i];
      UNROLLED for (uint32_t depth : depths) {
        list_lines(lines + count, first, depth);
        count += depth;
        first += lines_per_row;
      }
      if (count < kFlushAt) continue;
      scatter_lines(lines, count);
      count = 0;
    }
    scatter_lines(lines, count);
  }

  /// In a high tail most rows reach nothing, and a comparison passes over them a vector at a time.
  void scatter_few_rows() const {
    constexpr size_t kStep = Vec<double>::size;
    uint32_t lines[kFlushAt + 2 * kRowGroup * kMostLines + kRun + kLookAhead];
    const double *scores = job_.walk.scores, *slopes = job_.slopes, *offsets = job_.offsets;
    size_t count = 0;
    for (size_t start = 0; start < rows_; start += 2 * kRowGroup) {
      uint64_t active = 0;
      for (size_t r = 0, end = lesser(2 * kRowGroup, rows_ - start); r < end; r += kStep) {
        const size_t row = start + r;
        active |= (load(scores + row) * load(slopes + row) + load(offsets + row) >= 1.0).mask()
                  << r;
      }
      for (; active; active &= active - 1) {
        const size_t row = start + __builtin_ctzll(active);
        const double bucket =
            lesser<double>(scores[row] * slopes[row] + offsets[row], kScatterBuckets - 1);
        const uint32_t depth = job_.depths[size_t(int32_t(bucket)) * rows_ + row];
        words_[row] = to_word(key_of(scores[row]));
        list_lines(lines + count, uint32_t(row << (job_.cell_bits - kScatterLineBits)), depth);
        count += depth;
      }
      if (count < kFlushAt) continue;
      scatter_lines(lines, count);
      count = 0;
    }
    scatter_lines(lines, count);
  }

  /// The best key over all rows, for one sign vector of the table.
  Lane highest_key(size_t cell) const {
    const size_t high = cell >> job_.low_bits, low = cell - (high << job_.low_bits), rows = rows_;
    const Lane* keys = sizeof(Lane) < 4 ? keys_ : reinterpret_cast<const Lane*>(words_);
    const Lane* lows = static_cast<const Lane*>(job_.low_gains) + low * rows;
    const Lane* highs = static_cast<const Lane*>(job_.high_gains) + high * rows;
    constexpr size_t kChains = greater<size_t>(lesser<size_t>(kRowGroup / kWidth, 4), 1);
    Lanes top[kChains];
    UNROLLED for (auto& chain : top) chain = Lanes(kEmpty);
    const auto raise = [&](Lanes& chain, size_t r) {
      chain = lane_max(chain, load(keys + r) + load(lows + r) + load(highs + r));
    };
    if (rows < kWidth) {
      Lane best = kEmpty;
      for (size_t r = 0; r < rows; ++r) best = greater(best, Lane(keys[r] + lows[r] + highs[r]));
      return best;
    }
    for (size_t r = 0; r + kChains * kWidth <= rows; r += kChains * kWidth) {
      UNROLLED for (size_t c = 0; c < kChains; ++c) raise(top[c], r + c * kWidth);
    }
    if constexpr (kWidth > kRowGroup) raise(top[0], rows - kWidth);
    UNROLLED for (size_t c = 1; c < kChains; ++c) top[0] = lane_max(top[0], top[c]);
    return highest_lane(top[0]);
  }

  void finish_low_cells() const {
    // The misses are listed first, so that finishing one need not wait for the branch on the next.
    constexpr size_t kPiece = 4096;
    for (size_t start = 0; start < count_; start += kPiece) {
      uint16_t vectors[kPiece / kWidth];
      uint64_t masks[kPiece / kWidth];
      size_t found = 0;
      for (size_t i = start, end = lesser(count_, start + kPiece); i < end; i += kWidth) {
        vectors[found] = uint16_t(i / kWidth);
        masks[found] = lane_mask<Lane>(load(cells_ + i) < Lanes(threshold_));
        found += masks[found] != 0;
      }
      for (size_t k = 0; k < found; ++k) {
        for (uint64_t low = masks[k]; low; low &= low - 1) {
          const size_t cell = vectors[k] * kWidth + __builtin_ctzll(low) / kMaskStride<Lane>;
          cells_[cell] = highest_key(cell);
        }
      }
    }
  }

  int128 sum_cells() {
    int64_t total = 0;  // At most 2^12 wide scores, each under 2^51, or 2^15 narrow ones.
    Lane* cells = cells_;
    const size_t count = count_;
    if constexpr (sizeof(Lane) == 1) {
      Vec<uint64_t> sums(uint64_t{0});
      for (size_t i = 0; i < count; i += kWidth) sums += byte_sums(load(cells + i));
      total = int64_t(reduce_add(sums)) - kBias * int64_t(count);
    } else {
      for (size_t i = 0; i < count; ++i) total += score_of(cells[i]);
    }
    clear_cells();
    return total;
  }

  static int64_t score_of(Lane key) {
    if constexpr (kWide) return int64_t(uint64_t(key) >> kShift) - kBias;
    return key - kBias;
  }

  void hand_over_cells(int64_t baseline) {
    Lane* __restrict cells = cells_;
    const int64_t* __restrict gains = job_.baseline_gains;
    const size_t count = count_;
    if (kWide || gains) {
      const int64_t offset = baseline + kLaneBias[kSize];
      for (size_t i = 0; i < count; ++i) cells[i] = Lane(score_of(cells[i]) + gains[i] + offset);
    }
    hand_over(*job_.sink, {.lanes = cells, .count = count, .lane_size = kSize});
    clear_cells();
  }

  /// Hands over the vectors that reach the threshold. A visit sets all of a cell's lanes, so the
  /// others hold true scores under the threshold, though perhaps not the suprema.
  void hand_over_high_cells() {
    constexpr size_t kPiece = 64;
    alignas(64) Lane high[kPiece * kWidth];
    Lane* cells = cells_;
    const Lanes threshold(threshold_), empty(kEmpty);
    for (size_t start = 0; start < count_; start += kPiece * kWidth) {
      size_t kept = 0;
      for (size_t i = start, end = lesser(count_, start + kPiece * kWidth); i < end; i += kWidth) {
        const Lanes some = load(cells + i);
        store(high + kept, some);
        store(cells + i, empty);
        kept += lane_mask<Lane>(some >= threshold) ? kWidth : 0;
      }
      if constexpr (kWide) {
        for (size_t i = 0; i < kept; ++i) high[i] = score_of(high[i]) + kLaneBias[kSize];
      }
      if (kept) hand_over(*job_.sink, {.lanes = high, .count = kept, .lane_size = kSize});
    }
  }

  const ScatterJob job_;
  const size_t rows_, count_;
  Lane* const cells_;
  Word<Lane>* const words_;  // Each row's key, ready to broadcast.
  Lane* const keys_;         // For narrow lanes, the same one to a lane.
  const Lane threshold_;
};

}  // namespace

const ScatterKernel ScatterKernel::RADEMACHER_ISA = {
    {Scatter<uint8_t>::run, Scatter<int16_t>::run, Scatter<int32_t>::run, Scatter<int64_t>::run}};

}  // namespace rademacher
