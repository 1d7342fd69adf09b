// The distance transform, for bit matrices.
//
// The best score is m - 2 * (Hamming distance to the nearest row), and that distance separates by
// coordinate. The low coordinates lie across byte lanes, the next index the cells of a table, and
// the rest form a prefix that advances in Gray order. For each prefix every row drops its distance
// into its own cell, and one butterfly per coordinate spreads it to all others. A cell holds
// distance + popcount(cell), which makes a butterfly three operations.
#include "exact/distance/job.hpp"
#include "simd/simd.hpp"

namespace rademacher {
namespace {

/// Twice the popcount of each cell of a leaf, in every byte of a word.
constexpr struct DoubledCounts {
  uint32_t words[1 << kLeafBits] = {};
  constexpr DoubledCounts() {
    for (size_t i = 1; i >> kLeafBits == 0; ++i) words[i] = words[i & (i - 1)] + 0x02020202;
  }
} kDoubledCounts;

class Distance {
 public:
  /// The sum of the distances of all sign vectors under the job's prefixes.
  static uint64_t run(const DistanceJob& job) {
    Distance state(job);
    state.start();
    for (uint64_t step = 0;; ++step) {
      if (job.sink) {
        state.transform<false>(0, job.cell_bits);
        state.hand_over_and_clear();
      } else {
        state.transform<true>(0, job.cell_bits);
      }
      const GrayFlip flip(step);
      if (flip.bit == job.step_bits) break;
      state.advance(flip);
    }
    if (job.sink) return 0;
    const uint64_t popcounts = (kVectorBytes * job.cell_bits << job.cell_bits) / 2;
    return reduce_add(state.total_) - (popcounts << job.step_bits);
  }

 private:
  using Bytes = Vec<uint8_t>;
  static constexpr int kRadixBits = 3;  // Eight cells and their constants fit 16 registers.
  static constexpr size_t kLeafStride = (kVectorBytes << kLeafBits) + kLeafPadding;

  explicit Distance(const DistanceJob& job)
      : job_(job),
        leaf_bits_(lesser(job.cell_bits, kLeafBits)),
        leaves_(size_t{1} << (job.cell_bits - leaf_bits_)) {}

  // Unlike the instruction, this vectorises on every processor.
  static uint32_t popcount(uint32_t x) {
    x -= x >> 1 & 0x55555555;
    x = (x & 0x33333333) + (x >> 2 & 0x33333333);
    return ((x + (x >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
  }

  void start() {
    const uint32_t low = uint32_t(job_.first_prefix), high = uint32_t(job_.first_prefix >> 32);
    uint32_t* __restrict distances = job_.distances;
    for (size_t leaf = 0; leaf < leaves_; ++leaf) {
      for (size_t r = job_.leaf_starts[leaf], end = job_.leaf_starts[leaf + 1]; r < end; ++r) {
        distances[r] = 0x01010101 *
                       (popcount(job_.prefix_low[r] ^ low) + popcount(job_.prefix_high[r] ^ high) +
                        popcount((job_.slots[r] & 0xffff0000) | uint32_t(leaf)));
      }
    }
  }

  void advance(GrayFlip flip) {
    const uint32_t bit = 1u << flip.bit, agrees = flip.turns_on ? bit : 0;
    const uint32_t* __restrict prefixes = job_.prefix_low;
    uint32_t* __restrict distances = job_.distances;
    for (size_t r = 0, end = job_.leaf_starts[leaves_]; r < end; ++r) {
      distances[r] += (prefixes[r] & bit) == agrees ? -0x01010101u : 0x01010101u;
    }
  }

  void scatter(size_t leaf, uint8_t* cells) const {
    const uint32_t *slots = job_.slots, *distances = job_.distances;
    const uint8_t* patterns = job_.patterns;
    const size_t end = job_.leaf_starts[leaf + 1];
#pragma GCC unroll 4
    for (size_t r = job_.leaf_starts[leaf]; r < end; ++r) {
      const uint32_t slot = slots[r];
      uint8_t* cell = cells + (slot >> 16);
      const Bytes distance = load(patterns + (slot & 0xffff)) + broadcast<uint8_t>(distances[r]);
      store(cell, min(load(cell), distance));
    }
  }

  /// Butterflies on `groups` runs of 2^Bits blocks, each `stride` apart and `length` long. The
  /// last pass sums its results, and leaves empty cells for the next prefix.
  template <int Bits, bool Last>
  void butterflies(uint8_t* cells, size_t stride, size_t length, size_t groups) {
    constexpr int kCount = 1 << Bits;
    Vec<uint64_t> total = total_;
    for (size_t group = 0; group < groups; ++group, cells += kCount * stride) {
      for (uint8_t* at = cells; at < cells + length; at += kVectorBytes) {
        Bytes x[kCount];
        UNROLLED for (int i = 0; i < kCount; ++i) x[i] = load(at + i * stride);
        UNROLLED for (int bit = 0; bit < Bits; ++bit) {
          UNROLLED for (int i = 0; i < kCount; ++i) {
            if (i >> bit & 1) continue;
            const Bytes a = x[i], b = x[i | 1 << bit];
            x[i] = min(a, b);
            x[i | 1 << bit] = min(b, a + Bytes(2));
          }
        }
        UNROLLED for (int i = 0; i < kCount; ++i) {
          store(at + i * stride, Last ? Bytes(kEmptyCell) : x[i]);
          if (Last && i % 2 == 0) total += byte_sums(Bits ? x[i] + x[(i + 1) % kCount] : x[i]);
        }
      }
    }
    if (Last) total_ = total;
  }

  template <bool Last>
  void pass(int bits, uint8_t* cells, size_t stride, size_t length, size_t groups) {
    if (bits == 3) return butterflies<3, Last>(cells, stride, length, groups);
    if (bits == 2) return butterflies<2, Last>(cells, stride, length, groups);
    if (bits == 1) return butterflies<1, Last>(cells, stride, length, groups);
    butterflies<0, Last>(cells, stride, length, groups);
  }

  /// Depth first, so that each part of a large table is finished while it is in cache.
  template <bool Last>
  void transform(size_t leaf, int bits) {
    uint8_t* cells = job_.table + leaf * kLeafStride;
    if (bits <= kLeafBits) {
      scatter(leaf, cells);
      int done = 0;
      for (; bits - done > kRadixBits; done += kRadixBits) {
        const size_t stride = kVectorBytes << done;
        pass<false>(kRadixBits, cells, stride, stride, size_t{1} << (bits - done - kRadixBits));
      }
      return pass<Last>(bits - done, cells, kVectorBytes << done, kVectorBytes << done, 1);
    }
    const int top_bits = (bits - kLeafBits - 1) % kRadixBits + 1;
    const size_t part = size_t{1} << (bits - top_bits - kLeafBits);
    for (size_t i = 0; i >> top_bits == 0; ++i) transform<false>(leaf + i * part, bits - top_bits);
    for (size_t i = 0; i < part; ++i) {
      pass<Last>(top_bits, cells + i * kLeafStride, part * kLeafStride, kVectorBytes << kLeafBits,
                 1);
    }
  }

  /// A score is columns - 2 * distance, and a cell holds its own popcount beyond the distance.
  void hand_over_and_clear() {
    const size_t cell_count = size_t{1} << leaf_bits_;
    for (size_t leaf = 0; leaf < leaves_; ++leaf) {
      uint8_t* cells = job_.table + leaf * kLeafStride;
      const uint32_t top = uint32_t(kLaneBias[0] + job_.columns) + 2 * popcount(uint32_t(leaf));
      for (size_t i = 0; i < cell_count; ++i) {
        const Bytes cell = held(load(cells + i * kVectorBytes));
        store(cells + i * kVectorBytes,
              Bytes(uint8_t(top)) + broadcast<uint8_t>(kDoubledCounts.words[i]) - cell - cell);
      }
      hand_over(*job_.sink, {.lanes = cells, .count = cell_count * kVectorBytes, .lane_size = 0});
      std::memset(cells, kEmptyCell, cell_count * kVectorBytes);
    }
  }

  const DistanceJob job_;
  const int leaf_bits_;
  const size_t leaves_;
  Vec<uint64_t> total_{uint64_t{0}};
};

}  // namespace

const DistanceKernel DistanceKernel::RADEMACHER_ISA = {Distance::run};

}  // namespace rademacher
