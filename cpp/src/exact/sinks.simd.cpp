#include "exact/sink_kernel.hpp"
#include "simd/simd.hpp"

namespace rademacher {
namespace {

template <class Lane>
struct SinkLoops {
  static constexpr int kSize = log2_of(sizeof(Lane));
  static constexpr int64_t kBias = kLaneBias[kSize];
  // A run is short enough for a narrow partial sum, which vectorises well, and stays in L1.
  static constexpr size_t kRun = 2048;

  static int128 sum(const void* block, size_t count) {
    using Partial = std::conditional_t<(sizeof(Lane) < 4), int32_t, int64_t>;
    const Lane* lanes = static_cast<const Lane*>(block);
    int128 total = 0;
    size_t start = 0;
    if constexpr (sizeof(Lane) == 1) {
      Vec<uint64_t> sums(uint64_t{0});
      for (; start + kVectorBytes <= count; start += kVectorBytes)
        sums += byte_sums(load(lanes + start));
      total = int64_t(reduce_add(sums)) - kBias * int64_t(start);
    }
    for (; start < count; start += kRun) {
      Partial partial = 0;
      for (size_t i = start, end = lesser(count, start + kRun); i < end; ++i) {
        partial += lanes[i] - Partial(kBias);
      }
      total += partial;
    }
    return total;
  }

  static size_t count_at_least(const void* block, size_t count, int64_t edge) {
    if (double(edge) > kLaneBound[kSize]) return 0;
    if (double(edge) <= -kLaneBound[kSize]) return count;
    const Lane *lanes = static_cast<const Lane*>(block), least = Lane(edge + kBias);
    size_t total = 0, i = 0;
    // A byte counts to 255, and a run is no more vectors than that.
    for (constexpr size_t kWidth = Vec<Lane>::size; i + kWidth <= count;) {
      Vec<Lane> found(0);
#pragma GCC unroll 4
      for (size_t end = lesser(count - kWidth + 1, i + 255 * kWidth); i < end; i += kWidth) {
        if constexpr (sizeof(Lane) == 1) {
          // Before AVX-512, x86 cannot compare unsigned bytes, but it has their maximum.
          const Vec<Lane> some = held(load(lanes + i));
          found = held(add_one_where(found, max(some, Vec<Lane>(least)) == some));
        } else {
          found = incr_if(found, load(lanes + i) >= least);
        }
      }
      total += reduce_add(byte_sums(xsimd::bitwise_cast<uint8_t>(found)));
    }
    for (; i < count; ++i) total += lanes[i] >= least;
    return total;
  }

  static size_t keep_between(const void* block, size_t count, int64_t low, int64_t high,
                             void* out) {
    constexpr size_t kWidth = Vec<Lane>::size;
    const auto in_lane = [](int64_t score) {
      return Vec<Lane>(Lane(
          int64_t(lesser(greater(double(score), -kLaneBound[kSize]), kLaneBound[kSize])) + kBias));
    };
    const Vec<Lane> least = in_lane(low), most = in_lane(high);
    const Lane* lanes = static_cast<const Lane*>(block);
    Lane* kept = static_cast<Lane*>(out);
    size_t found = 0, i = 0;
    for (; i + kWidth <= count; i += kWidth) {
      const Vec<Lane> some = held(load(lanes + i));
      store(kept + found, some);
      found += any((some >= least) & (some <= most)) * kWidth;
    }
    for (; i < count; ++i) kept[found++] = lanes[i];
    return found;
  }

  static void tally(const void* block, size_t count, uint64_t* counts) {
    const Lane* lanes = static_cast<const Lane*>(block);
    size_t done = 0;
    if constexpr (sizeof(Lane) == 1) {
      constexpr size_t kMostVectors = 255;  // A byte counts this far.
      for (size_t vectors; (vectors = lesser(kMostVectors, (count - done) / kVectorBytes)) > 4;) {
        tally_bytes(lanes + done, vectors, counts);
        done += vectors * kVectorBytes;
      }
    }
#pragma GCC unroll 4
    for (size_t i = done; i < count; ++i) ++counts[lanes[i] - kBias];
  }

  /// Bytes take few values, so comparing against each beats a scalar histogram.
  static void tally_bytes(const uint8_t* lanes, size_t vectors, uint64_t* counts) {
    using Bytes = Vec<uint8_t>;
    constexpr int kAtOnce = 4;
    Bytes least(255), most(0), changed(0);
    const Bytes first(lanes[0]);
#pragma GCC unroll 8
    for (size_t i = 0; i < vectors; ++i) {
      const Bytes some = held(load(lanes + i * kVectorBytes));
      least = min(least, some);
      most = max(most, some);
      changed |= some ^ first;
    }
    const int step = any((changed & Bytes(1)) != Bytes(0)) ? 1 : 2;  // Often all share a parity.
    const int last = highest_lane(most);
    for (int value = 255 - highest_lane(~least); value <= last; value += kAtOnce * step) {
      uint64_t found[kAtOnce] = {};
      Bytes wanted[kAtOnce], sums[kAtOnce];
      UNROLLED for (int k = 0; k < kAtOnce; ++k) {
        wanted[k] = Bytes(uint8_t(value + k * step));
        sums[k] = Bytes(0);
      }
#pragma GCC unroll 8
      for (size_t i = 0; i < vectors; ++i) {
        const Bytes some = held(load(lanes + i * kVectorBytes));
        UNROLLED for (int k = 0; k < kAtOnce; ++k) sums[k] =
            held(add_one_where(sums[k], some == wanted[k]));
      }
      UNROLLED for (int k = 0; k < kAtOnce; ++k) found[k] = reduce_add(byte_sums(sums[k]));
      for (int k = 0; k < kAtOnce && value + k * step <= last; ++k)
        counts[value + k * step - kBias] += found[k];
    }
  }

  static void find_buckets(const Lane* lanes, size_t count, const EdgeIndex& index,
                           uint32_t* __restrict buckets) {
    const auto height = [&](size_t i) {
      return uint64_t(lesser(greater<int64_t>(lanes[i] - (kBias + index.lowest), 0), index.span));
    };
    for (size_t i = 0; i < count; ++i) buckets[i] = uint32_t(height(i) >> index.shift);
    if (!index.stretches) return;
    const uint64_t within = (uint64_t{1} << index.shift) - 1;
    for (size_t i = 0; i < count; ++i) {
      const EdgeIndex::Stretch stretch = index.stretches[buckets[i]];
      buckets[i] = stretch.first + uint32_t((height(i) & within) >> stretch.shift);
    }
  }

  /// The number of edges at or under a score in this bucket.
  static size_t place_of(int64_t score, uint32_t bucket, const EdgeIndex& index) {
    size_t place = index.edges_below[bucket];
    place += score >= index.edges[place];
    if (__builtin_expect(score >= index.edges[place], 0)) {
      for (size_t end = index.edges_below[bucket + 1]; place < end;) {
        const size_t middle = (place + end) / 2;
        const bool passed = score >= index.edges[middle];
        place = passed ? middle + 1 : place;
        end = passed ? end : middle;
      }
    }
    return place;
  }

  static void tally_between(const void* block, size_t count, const EdgeIndex index,
                            uint64_t* counts) {
    const Lane* lanes = static_cast<const Lane*>(block);
    for (size_t start = 0; start < count; start += kRun, lanes += kRun) {
      const size_t length = lesser(kRun, count - start);
      uint32_t found[kRun];
      find_buckets(lanes, length, index, found);
#pragma GCC unroll 4
      for (size_t i = 0; i < length; ++i)
        found[i] = uint32_t(place_of(lanes[i] - kBias, found[i], index));
      // Apart from the search, so that its loads never wait for the address of a store.
#pragma GCC unroll 4
      for (size_t i = 0; i < length; ++i) ++counts[found[i]];
    }
  }

  static size_t select(const void* block, size_t count, const EdgeIndex index, int64_t* scores) {
    const Lane* lanes = static_cast<const Lane*>(block);
    size_t kept = 0;
    for (size_t start = 0; start < count; start += kRun, lanes += kRun) {
      const size_t length = lesser(kRun, count - start);
      uint32_t buckets[kRun];
      find_buckets(lanes, length, index, buckets);
#pragma GCC unroll 4
      for (size_t i = 0; i < length; ++i) {
        // Most buckets start outside every window, and hold no edge.
        const uint32_t* below = index.edges_below + buckets[i];
        if (__builtin_expect((below[0] | 1) > below[1], 1)) continue;
        scores[kept] = lanes[i] - kBias;
        kept += place_of(lanes[i] - kBias, buckets[i], index) % 2;
      }
    }
    return kept;
  }

  static constexpr SinkLanes kKernel{sum,   count_at_least, keep_between,
                                     tally, tally_between,  select};
};

}  // namespace

const SinkKernel SinkKernel::RADEMACHER_ISA = {
    {SinkLoops<uint8_t>::kKernel, SinkLoops<int16_t>::kKernel, SinkLoops<int32_t>::kKernel,
     SinkLoops<int64_t>::kKernel}};

}  // namespace rademacher
