// The Gray-code kernel, for any matrix.
//
// The low signs of a chunk lie across the lanes of a register tile, and a table holds each
// row's partial sums for them. The other signs advance in Gray order, so each step changes a row's
// remaining sum by one addition. The supremum is then a (max, +) product. Narrow lanes may wrap on
// the way, because every finished score fits.
#include "exact/gray/job.hpp"
#include "simd/simd.hpp"

namespace rademacher {
namespace {

template <class Lane>
struct Gray {
  using Tile = MaxPlusTile<Lane>;
  static constexpr int kLaneBits = log2_of(Vec<Lane>::size);
  static constexpr int kInnerBits = log2_of(Tile::kWidth);
  static constexpr int kTileBits = kInnerBits + log2_of(kTileBroadcasts);
  // The table takes 16 KB, half of the smallest L1 cache.
  static constexpr size_t kBlockRows = 16384 / (kTileVectors * kVectorBytes);
  static constexpr int64_t kBias = kLaneBias[log2_of(sizeof(Lane))];
  static constexpr Lane kLowest = Lane(sizeof(Lane) == 2   ? INT16_MIN
                                       : sizeof(Lane) == 4 ? INT32_MIN
                                                           : 0);

  alignas(64) Lane inner[kBlockRows][Tile::kWidth];
  alignas(64) Word<Lane> outer[kTileBroadcasts][kBlockRows];
  alignas(64) Word<Lane> flips[kGrayMostSteps][kBlockRows];

  void tabulate(const GrayJob& job, int step_bits) {
    Lane is_set[kLaneBits][Vec<Lane>::size];
    for (int j = 0; j < kLaneBits; ++j) {
      for (size_t lane = 0; lane < Vec<Lane>::size; ++lane)
        is_set[j][lane] = Lane(-(lane >> j & 1));
    }
    double signs[64];
    for (int j = 0; j < job.columns; ++j) signs[j] = job.first >> j & 1 ? 1 : -1;

    for (size_t r = 0; r < job.row_count; ++r) {
      const double* row = job.rows + r * job.columns;
      const auto gain = [&](int j) { return j < job.chunk_bits ? 2 * int64_t(row[j]) : 0; };
      Vec<Lane> lanes(Lane{0});
      UNROLLED for (int j = 0; j < kLaneBits; ++j) {
        lanes += load(is_set[j]) & Vec<Lane>(Lane(gain(j)));
      }
      const auto gain_of_pair = [&](int bits, int j) {
        return (bits & 1 ? gain(j) : 0) + (bits & 2 ? gain(j + 1) : 0);
      };
      UNROLLED for (int v = 0; v < kTileVectors; ++v) {
        store(inner[r] + v * Vec<Lane>::size, lanes + Lane(gain_of_pair(v, kLaneBits)));
      }
      int64_t score = kBias;
      for (int j = 0; j < job.columns; ++j) score += to_integer(signs[j] * row[j]);
      UNROLLED for (int b = 0; b < kTileBroadcasts; ++b) {
        outer[b][r] = to_word(Lane(score + gain_of_pair(b, kInnerBits)));
      }
      for (int j = 0; j < step_bits; ++j) flips[j][r] = to_word(Lane(gain(kTileBits + j)));
    }
    for (size_t r = job.row_count; r % Vec<Word<Lane>>::size; ++r) {
      for (auto& sums : outer) sums[r] = 0;
      for (auto& gains : flips) gains[r] = 0;
    }
  }

  template <bool TurnsOn>
  void advance(int bit, size_t rows) {
    for (size_t r = 0; r < rows; r += Vec<Word<Lane>>::size) {
      const auto gain = xsimd::bitwise_cast<Lane>(load(flips[bit] + r));
      UNROLLED for (auto& sums : outer) {
        const auto sum = xsimd::bitwise_cast<Lane>(load(sums + r));
        store(sums + r, xsimd::bitwise_cast<Word<Lane>>(TurnsOn ? sum + gain : sum - gain));
      }
    }
  }

  static void raise(const GrayJob& job) {
    const int step_bits = greater(job.chunk_bits - kTileBits, 0);
    const size_t rows = job.row_count;
    const bool fresh = job.fresh;
    Gray tables;
    tables.tabulate(job, step_bits);
    for (uint64_t step = 0;; ++step) {
      Lane* best = static_cast<Lane*>(job.best) + ((step ^ step >> 1) << kTileBits);
      Tile tile;
      tile.each([&](Vec<Lane>& top, int b, size_t lane) {
        top = fresh ? Vec<Lane>(kLowest) : load(best + b * Tile::kWidth + lane);
      });
      tile.raise(tables.inner[0], Tile::kWidth, tables.outer[0], kBlockRows, rows);
      tile.each(
          [&](Vec<Lane>& top, int b, size_t lane) { store(best + b * Tile::kWidth + lane, top); });

      const GrayFlip flip(step);
      if (flip.bit == step_bits) return;
      flip.turns_on ? tables.template advance<true>(flip.bit, rows)
                    : tables.template advance<false>(flip.bit, rows);
    }
  }

  static constexpr GrayLanes kKernel{kTileBits, kBlockRows, raise};
};

}  // namespace

const GrayKernel GrayKernel::RADEMACHER_ISA = {{Gray<uint8_t>::kKernel, Gray<int16_t>::kKernel,
                                                Gray<int32_t>::kKernel, Gray<int64_t>::kKernel}};

}  // namespace rademacher
