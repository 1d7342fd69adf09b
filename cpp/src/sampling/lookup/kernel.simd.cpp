// Sampled scores by table look-up, for a tile of rows and many draws.
//
// A pass covers 32 columns in a few groups. Each group's signed sums are tabulated once, with the
// rows across the lanes, and a draw then costs one load and add per group in place of one
// multiply-add per column. Bit matrices count agreements in byte lanes. All sums are exact.
#include "sampling/expand_signs.hpp"
#include "sampling/extremes.hpp"
#include "sampling/lookup/pass_columns.hpp"

namespace rademacher {
namespace {

template <class Lane, class Score>
struct Lookup {
  static constexpr size_t kTileBytes = greater<size_t>(64, 2 * kVectorBytes);
  static constexpr size_t kRows = kTileBytes / sizeof(Lane), kWidth = Vec<Lane>::size;
  static constexpr size_t kVectors = kRows / kWidth;
  // Six groups make tables of 256 entries, which fit L1. Eleven suit few draws.
  static constexpr int kLargeGroups = 6, kSmallGroups = 11;
  static constexpr size_t kFewDraws = 48;

  using Columns = PassColumns<Lane, kRows>;

  static constexpr int group_start(int groups, int group) {
    return group * (kPassColumns / groups) + lesser<int>(group, kPassColumns % groups);
  }
  static constexpr int group_bits(int groups, int group) {
    return group_start(groups, group + 1) - group_start(groups, group);
  }
  static constexpr int table_start(int groups, int group) {
    int entries = 0;
    for (int g = 0; g < group; ++g) entries += 1 << group_bits(groups, g);
    return entries;
  }

  /// Unlike a shift, a rotation can keep its operand, which saves a copy.
  static uint64_t rotated(uint64_t bits, int count) {
    return bits >> count | bits << (-count & 63);
  }

  /// Only the first Used groups hold columns.
  template <int Groups, int Used, bool Fresh>
  static void pass(const Columns& columns, const uint32_t* signs, size_t draws, Lane* sums) {
    alignas(64) Lane tables[table_start(Groups, Used)][kRows];
    UNROLLED for (int g = 0; g < Used; ++g) {
      auto* table = tables + table_start(Groups, g);
      UNROLLED for (size_t r = 0; r < kRows; r += kWidth) {
        store(table[0] + r, g ? Vec<Lane>(0) : load(columns.start + r));
        for (int bit = 0; bit < group_bits(Groups, g); ++bit) {
          const auto gain = load(columns.gains[group_start(Groups, g) + bit] + r);
          for (int s = 0; s < 1 << bit; ++s) {
            store(table[s + (1 << bit)] + r, load(table[s] + r) + gain);
          }
        }
      }
    }
    constexpr int kEntryBits = log2_of(kTileBytes);

#pragma GCC unroll 2
    for (size_t d = 0; d < draws; ++d, sums += kRows) {
      const uint64_t offsets = uint64_t{signs[d]} << kEntryBits;
      Vec<Lane> sum[kVectors];
      UNROLLED for (int g = 0; g < Used; ++g) {
        const uint64_t mask = ((uint64_t{1} << group_bits(Groups, g)) - 1) << kEntryBits;
        const uint64_t offset = rotated(offsets, group_start(Groups, g)) & mask;
        UNROLLED for (size_t v = 0; v < kVectors; ++v) {
          const auto* part =
              reinterpret_cast<const char*>(tables[table_start(Groups, g)] + v * kWidth);
          const auto entry = load(reinterpret_cast<const Lane*>(part + offset));
          sum[v] = g ? sum[v] + entry : entry;
        }
      }
      UNROLLED for (size_t v = 0; v < kVectors; ++v) {
        store(sums + v * kWidth, Fresh ? sum[v] : sum[v] + load(sums + v * kWidth));
      }
    }
  }

  template <int Groups, bool Fresh>
  static constexpr auto pass_for(size_t columns) {
    constexpr int kThird = (Groups + 2) / 3;
    const int count = int(columns);
    return count <= group_start(Groups, kThird)       ? pass<Groups, kThird, Fresh>
           : count <= group_start(Groups, 2 * kThird) ? pass<Groups, 2 * kThird, Fresh>
                                                      : pass<Groups, Groups, Fresh>;
  }

  template <bool Fresh>
  static constexpr auto pass_for(size_t columns, size_t draws) {
    return draws <= kFewDraws ? pass_for<kSmallGroups, Fresh>(columns)
                              : pass_for<kLargeGroups, Fresh>(columns);
  }

  static void accumulate(const LookupJob& job) {
    constexpr bool kWidens = !std::is_same_v<Lane, Score>;
    Lane* sums = static_cast<Lane*>(kWidens ? job.partial : job.scores);
    for (size_t first = 0; first < job.columns; first += kPassColumns) {
      const size_t count = lesser(kPassColumns, job.columns - first);
      Columns columns;
      columns.read(job, first, count);
      const bool fresh = first == 0 && (kWidens || job.fresh);
      (fresh ? pass_for<true>(count, job.draws) : pass_for<false>(count, job.draws))(
          columns, job.signs + first / kPassColumns * job.draws, job.draws, sums);
    }
    if constexpr (kWidens)
      add_to_scores(sums, static_cast<Score*>(job.scores), job.draws, job.fresh);
  }

  static void add_to_scores(const Lane* __restrict sums, Score* __restrict scores, size_t draws,
                            bool fresh) {
    for (size_t i = 0; i < draws * kRows; ++i) scores[i] = Score((fresh ? 0 : scores[i]) + sums[i]);
  }

  static size_t reaching(const void* tile, size_t draws, const double* floors, bool two_sided,
                         uint32_t* found) {
    const Score* scores = static_cast<const Score*>(tile);
    size_t count = 0;
    for (size_t d = 0; d < draws; ++d, scores += kRows) {
      Vec<Score> high = load(scores), low = high;
      UNROLLED for (size_t r = Vec<Score>::size; r < kRows; r += Vec<Score>::size) {
        high = max(high, load(scores + r));
        low = min(low, load(scores + r));
      }
      found[count] = uint32_t(d);
      count += any((two_sided ? max(high, -low) : high) >= Score(floors[d]));
    }
    return count;
  }

  static constexpr LookupLanes kKernel{.tile_rows = kRows,
                                       .lane_bytes = sizeof(Lane),
                                       .score_bytes = sizeof(Score),
                                       .accumulate = accumulate,
                                       .extremes = Extremes<Score, kRows>::run,
                                       .reaching = reaching};
};

void score_sparse_row(const SparseRow& row, const uint64_t* flags, double* scores, size_t stride) {
  alignas(64) double sums[kLanes] = {};
  for (size_t i = 0; i < row.count; ++i) {
    int32_t signs[kLanes];
    expand_signs(flags[row.columns[i]], signs);
    const double entry = row.entries[i];
    for (size_t d = 0; d < kLanes; ++d) sums[d] += entry * signs[d];
  }
  for (size_t d = 0; d < kLanes; ++d) scores[d * stride] = sums[d];
}

}  // namespace

const LookupKernel LookupKernel::RADEMACHER_ISA = {
    .short_bits = Lookup<uint8_t, int16_t>::kKernel,
    .long_bits = Lookup<uint8_t, int32_t>::kKernel,
    .rough = Lookup<int16_t, int16_t>::kKernel,
    .narrow = Lookup<int32_t, double>::kKernel,
    .wide = Lookup<double, double>::kKernel,
    .score_sparse_row = rademacher::score_sparse_row};

}  // namespace rademacher
