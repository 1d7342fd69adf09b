// Scores a batch of coded draws by a Walsh-Hadamard transform, with a tile's rows across the lanes.
//
// Each point's entries are added into the cell that its code names. The transform of that table
// holds, at index j, the score of the signs (-1)^popcount(code & j). Integer lanes may wrap on the
// way, because every finished score fits.
#include "sampling/coded/job.hpp"
#include "sampling/extremes.hpp"
#include "simd/mix.hpp"

namespace rademacher {
namespace {

template <class Lane>
struct Coded {
  using Lanes = Vec<Lane>;
  static constexpr size_t kRows = kLineBytes / sizeof(Lane), kWidth = Lanes::size;
  static constexpr int kRadixBits = 3;
  static constexpr size_t kRadix = 1 << kRadixBits;
  // Every instruction set interleaves cheaply within 16 bytes, so that many draws share a vector.
  static constexpr size_t kFolded = 16 / sizeof(Lane);

  /// Rounds by adding `rounder`. An integer lane takes the low bits of the sum.
  static Lane to_lane(double scaled, double rounder) {
    const double sum = scaled + rounder;
    if constexpr (!std::is_integral_v<Lane>) return Lane(sum - kRounder);
    int64_t bits;
    std::memcpy(&bits, &sum, sizeof bits);
    return Lane(bits);
  }

  template <class Real>
  static void pack(const RealPanel& panel, size_t columns, const double* shifts, Lane* lines) {
    constexpr size_t kBlock = 32;
    const Real *data = static_cast<const Real*>(panel.data),
               *origins = static_cast<const Real*>(panel.origins);
    const double scale = panel.scale[0], rest = panel.scale[1];
    if (!panel.rows) {
      for (size_t c = 0; c < columns; ++c) {
        const Real* __restrict column = data + std::ptrdiff_t(c) * panel.stride;
        Lane* __restrict line = lines + c * kRows;
        const double origin = origins ? origins[c] : 0, rounder = kRounder - shifts[c];
        fetch_ahead(column + 8 * panel.stride, kRows);
#pragma GCC unroll 1  // Unrolled first, the loop would not be vectorised.
        for (size_t r = 0; r < kRows; ++r)
          line[r] = to_lane((column[r] - origin) * scale * rest, rounder);
      }
      return;
    }
    for (size_t left = 0; left < columns; left += kBlock) {
      const size_t count = lesser(kBlock, columns - left);
      alignas(64) double from[kBlock], rounders[kBlock];
      alignas(64) Lane block[kRows][kBlock];
      for (size_t c = 0; c < count; ++c) rounders[c] = kRounder - shifts[left + c];
      for (size_t c = 0; c < count; ++c) from[c] = origins ? origins[left + c] : 0;
      if (count < kBlock) std::memset(block, 0, sizeof block);
      const auto convert = [&](size_t width) __attribute__((always_inline)) {
        for (size_t r = 0; r < kRows; ++r) {
          const Real* __restrict row = data + std::ptrdiff_t(panel.rows[r]) * panel.stride + left;
          fetch_ahead(row + 2 * kBlock, kBlock);
#pragma GCC unroll 1
          for (size_t c = 0; c < width; ++c)
            block[r][c] = to_lane((row[c] - from[c]) * scale * rest, rounders[c]);
        }
      };
      count == kBlock ? convert(kBlock) : convert(count);
      for (size_t c = 0; c < count; c += kWidth) {
        for (size_t r = 0; r < kRows; r += kWidth)
          transpose(block[r] + c, kBlock, lines + (left + c) * kRows + r, kRows);
      }
    }
  }

  /// The place may lie past the matrix, which a prefetch allows.
  template <class Real>
  static void fetch_ahead(const Real* place, size_t count) {
    for (size_t byte = 0; byte < count * sizeof(Real); byte += 64) {
      __builtin_prefetch(reinterpret_cast<const char*>(place) + byte);
    }
  }

  static void pack_reals(const RealPanel& panel, size_t columns, const double* shifts,
                         void* lines) {
    (panel.single ? pack<float> : pack<double>)(panel, columns, shifts, static_cast<Lane*>(lines));
  }

  static void pack_bits(const uint8_t* bytes, size_t stride, size_t rows, size_t columns,
                        void* out) {
    Lane* lines = static_cast<Lane*>(out);
    for (size_t c = 0; c < columns; c += 8, bytes += stride) {
      alignas(64) Lane eights[kRows];
      if (rows == kRows) {
        for (size_t r = 0; r < kRows; ++r) eights[r] = bytes[r];
      } else {
        for (size_t r = 0; r < kRows; ++r) eights[r] = bytes[lesser(r, rows - 1)];
      }
      if constexpr (std::is_integral_v<Lane>) {
        UNROLLED for (size_t bit = 0; bit < 8; ++bit) {
          UNROLLED for (size_t r = 0; r < kRows; r += kWidth) {
            const auto clear = (load(eights + r) & Lane(1 << bit)) == Lane(0);
            store(lines + (c + bit) * kRows + r, select(clear, Lanes(-1), Lanes(1)));
          }
        }
      }
    }
  }

  static void scatter(const void* packed, const Code* codes, size_t count, void* table) {
    const Lane* line = static_cast<const Lane*>(packed);
    Lane* cells = static_cast<Lane*>(table);
#pragma GCC unroll 4
    for (size_t c = 0; c < count; ++c, line += kRows) {
      Lane* cell = cells + size_t{codes[c]} * kRows;
      UNROLLED for (size_t r = 0; r < kRows; r += kWidth)
          store(cell + r, load(cell + r) + load(line + r));
    }
  }

  static void gather(const void* lines, const Offset* sorted, int bits, void* table, bool fresh) {
    constexpr size_t kVectors = kRows / kWidth, kUnit = kOffsetUnit / sizeof(Lane);
    const Lane* from = static_cast<const Lane*>(lines);
    Lane* to = static_cast<Lane*>(table);
    for (size_t done = 0; done >> bits == 0; done += kCellsAtOnce) {
      const Offset *cells = sorted + 1, *end = cells + (1 + sorted[0]) * kCellsAtOnce;
      Lanes sums[kCellsAtOnce][kVectors];
      const auto each = [&](auto visit) __attribute__((always_inline)) {
        UNROLLED for (size_t c = 0; c < kCellsAtOnce; ++c) {
          UNROLLED for (size_t v = 0; v < kVectors; ++v) visit(sums[c][v], c, v * kWidth);
        }
      };
      each([&](Lanes& sum, size_t c, size_t r) {
        sum = fresh ? Lanes(0) : load(to + cells[c] * kUnit + r);
      });
      for (sorted = cells + kCellsAtOnce; sorted < end; sorted += kCellsAtOnce) {
        each([&](Lanes& sum, size_t c, size_t r) { sum += load(from + sorted[c] * kUnit + r); });
      }
      each([&](Lanes& sum, size_t c, size_t r) { store(to + cells[c] * kUnit + r, sum); });
    }
  }

  template <size_t Count>
  [[gnu::always_inline]] static void butterflies(const Lane* at, size_t stride, Lanes (&x)[Count]) {
    UNROLLED for (size_t i = 0; i < Count; ++i) x[i] = held(load(at + i * stride));
    UNROLLED for (size_t step = 1; step < Count; step *= 2) {
      UNROLLED for (size_t i = 0; i < Count; ++i) {
        if (i & step) continue;
        const Lanes a = x[i], b = x[i + step];
        x[i] = a + b;
        x[i + step] = a - b;
      }
    }
  }

  template <size_t Count>
  static void pass(Lane* cells, int bits, int done) {
    const size_t stride = kRows << done;
    for (Lane* group = cells; group < cells + (kRows << bits); group += Count * stride) {
      for (Lane* at = group; at < group + stride; at += kWidth) {
        Lanes x[Count];
        butterflies(at, stride, x);
        UNROLLED for (size_t i = 0; i < Count; ++i) store(at + i * stride, x[i]);
      }
    }
  }

  /// Transforms along the lowest `upto` bits of the index.
  static void transform_low(Lane* cells, int bits, int upto) {
    int done = upto % kRadixBits;
    if (done == 1) pass<2>(cells, bits, 0);
    if (done == 2) pass<4>(cells, bits, 0);
    for (; done < upto; done += kRadixBits) pass<kRadix>(cells, bits, done);
  }

  static void transform(void* table, int bits) {
    transform_low(static_cast<Lane*>(table), bits, bits);
  }

  /// Calls use(j, first lane, scores), where scores[i] is for the draw j + i * 2^bits / 8.
  template <class Use>
  [[gnu::always_inline]] static void finish(void* table, int bits, Use use) {
    Lane* cells = static_cast<Lane*>(table);
    const int low_bits = bits - kRadixBits;
    const size_t stride = kRows << low_bits;
    transform_low(cells, bits, low_bits);
    for (size_t j = 0; j >> low_bits == 0; ++j) {
      UNROLLED for (size_t r = 0; r < kRows; r += kWidth) {
        Lanes x[kRadix];
        butterflies(cells + j * kRows + r, stride, x);
        use(j, r, x);
      }
    }
  }

  /// Merges kFolded vectors into one, whose lane l holds the best of some of vector l % kFolded.
  template <class Better>
  [[gnu::always_inline]] static Lanes fold(const Lanes* vectors, Better better) {
    Lanes x[kFolded];
    UNROLLED for (size_t i = 0; i < kFolded; ++i) x[i] = vectors[i];
    UNROLLED for (size_t half = kFolded / 2; half; half /= 2) {
      UNROLLED for (size_t i = 0; i < half; ++i) {
        x[i] = better(interleave<kFolded, false>(x[i], x[i + half]),
                      interleave<kFolded, true>(x[i], x[i + half]));
      }
    }
    return x[0];
  }

  static void keep_extremes(void* table, int bits, void* extremes, bool fresh) {
    Lane* kept = static_cast<Lane*>(extremes);
    finish(table, bits, [=](size_t j, size_t r, const Lanes* x) __attribute__((always_inline)) {
      UNROLLED for (size_t i = 0; i < kRadix; i += kFolded) {
        Lane* pair = kept + (j * kRadix + i) / kFolded * 2 * kWidth;
        const Lanes high = fold(x + i, [](Lanes a, Lanes b) { return max(a, b); });
        const Lanes low = fold(x + i, [](Lanes a, Lanes b) { return min(a, b); });
        store(pair, fresh && r == 0 ? high : max(high, load(pair)));
        store(pair + kWidth, fresh && r == 0 ? low : min(low, load(pair + kWidth)));
      }
    });
  }

  static void read_extremes(const void* extremes, int bits, double* highest, double* lowest) {
    const Lane* pair = static_cast<const Lane*>(extremes);
    const int low_bits = bits - kRadixBits;
    for (size_t j = 0; j >> low_bits == 0; ++j) {
      for (size_t first = 0; first < kRadix; first += kFolded, pair += 2 * kWidth) {
        UNROLLED for (size_t i = 0; i < kFolded; ++i) {
          Lane high = pair[i], low = pair[kWidth + i];
          UNROLLED for (size_t lane = i + kFolded; lane < kWidth; lane += kFolded) {
            high = greater(high, pair[lane]);
            low = lesser(low, pair[kWidth + lane]);
          }
          const size_t draw = j + ((first + i) << low_bits);
          highest[draw] = greater<double>(highest[draw], high);
          lowest[draw] = lesser<double>(lowest[draw], low);
        }
      }
    }
  }

  static void add_squares(void* table, int bits, double* sums) {
    transform(table, bits);
    const Lane* __restrict scores = static_cast<const Lane*>(table);
    for (size_t draw = 0; draw >> bits == 0; ++draw, sums += kSquareLanes, scores += kRows) {
      alignas(64) double wide[kRows];
#pragma GCC unroll 1  // Unrolled first, the loop would not be vectorised.
      for (size_t r = 0; r < kRows; ++r) wide[r] = scores[r];
      UNROLLED for (size_t r = 0; r < kRows; r += Vec<double>::size) {
        double* sum = sums + r % kSquareLanes;
        store(sum, load(sum) + load(wide + r) * load(wide + r));
      }
    }
  }

  static constexpr CodedLanes kKernel{.tile_rows = kRows,
                                      .lane_bytes = sizeof(Lane),
                                      .extreme_bytes = 2 * kVectorBytes / kFolded,
                                      .pack_reals = pack_reals,
                                      .pack_bits = pack_bits,
                                      .scatter = scatter,
                                      .gather = gather,
                                      .transform = transform,
                                      .keep_extremes = keep_extremes,
                                      .add_squares = add_squares,
                                      .read_extremes = read_extremes,
                                      .note_extremes = Extremes<Lane, kRows>::run};
};

void write_codes(uint64_t key, size_t first_word, size_t count, int bits, Code* codes) {
  const uint64_t mask = ((uint64_t{1} << bits) - 1) * 0x0001000100010001;
  for (size_t word = 0; word < (count + 3) / 4; ++word) {
    const uint64_t four = mix(key + (first_word + word) * kStride) & mask;
    std::memcpy(codes + 4 * word, &four, sizeof four);
  }
}

}  // namespace

const CodedKernel CodedKernel::RADEMACHER_ISA = {.shorts = Coded<int16_t>::kKernel,
                                                 .ints = Coded<int32_t>::kKernel,
                                                 .doubles = Coded<double>::kKernel,
                                                 .make_codes = write_codes};

}  // namespace rademacher
