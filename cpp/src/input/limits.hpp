// The loops of the passes over a matrix: running minima and maxima, and distances from centres.
#pragma once

#include <type_traits>

#include "simd/types.hpp"

namespace rademacher {

/// A NaN sticks in `low`, where a plain minimum would swallow it. This is static, so that each
/// instruction set keeps its own copy.
template <class T>
static void widen(const T* __restrict line, std::size_t count, T* __restrict low,
                  T* __restrict high) {
  for (std::size_t i = 0; i < count; ++i) {
    const T entry = line[i], least = entry < low[i] ? entry : low[i];
    low[i] = entry != entry ? entry : least;
    high[i] = entry > high[i] ? entry : high[i];
  }
}

/// high - low, rounded once at most, however large the two are.
template <class T>
static double gap(T high, T low) {
  if constexpr (std::is_floating_point_v<T>) {
    using Wide = std::common_type_t<T, double>;
    return double(Wide(high) - Wide(low));
  } else if constexpr (sizeof(T) < 8) {
    return double(std::int64_t(high) - std::int64_t(low));
  } else {
    const auto a = std::uint64_t(high), b = std::uint64_t(low);
    return high < low ? -double(b - a) : double(a - b);
  }
}

/// A row's squares are summed in this many parts, by column. That vectorises whichever way the
/// matrix lies in memory, and gives the same bits.
constexpr size_t kSquareParts = 16;

/// Two centres for some columns, with the columns' origins and the scale of the entries.
template <class T>
struct Centres {
  const T* origins;
  const double *first, *second;
  double scale[2];
};

/// Adds a piece of a row to its two squared distances.
template <class T>
static void add_row_squares(const T* line, size_t count, const Centres<T>& from, double* first,
                            double* second) {
  double parts[2][kSquareParts] = {};
  const Centres<T> at = from;
  const auto add = [&](size_t c, size_t part) {
    const double entry = gap(line[c], at.origins[c]) * at.scale[0] * at.scale[1];
    parts[0][part] += (entry - at.first[c]) * (entry - at.first[c]);
    parts[1][part] += (entry - at.second[c]) * (entry - at.second[c]);
  };
  size_t c = 0;
  for (; c + kSquareParts <= count; c += kSquareParts) {
#pragma GCC unroll 1  // Unrolled first, the loop would not be vectorised.
    for (size_t part = 0; part < kSquareParts; ++part) add(c + part, part);
  }
  for (size_t part = 0; c + part < count; ++part) add(c + part, part);
  double sums[2] = {*first, *second};
  for (size_t part = 0; part < kSquareParts && part < count; ++part) {
    sums[0] += parts[0][part];
    sums[1] += parts[1][part];
  }
  *first = sums[0];
  *second = sums[1];
}

/// Adds a piece of a column to one part of some rows' sums.
template <class T>
static void add_column_squares(const T* __restrict line, size_t count, const Centres<T>& from,
                               double* __restrict first, double* __restrict second) {
  const T origin = *from.origins;
  const double a = *from.first, b = *from.second, scale = from.scale[0], rest = from.scale[1];
  for (size_t r = 0; r < count; ++r) {
    const double entry = gap(line[r], origin) * scale * rest;
    first[r] += (entry - a) * (entry - a);
    second[r] += (entry - b) * (entry - b);
  }
}

template <class T>
struct LineLoops {
  void (*widen)(const T*, size_t, T*, T*);
  void (*add_row_squares)(const T*, size_t, const Centres<T>&, double*, double*);
  void (*add_column_squares)(const T*, size_t, const Centres<T>&, double*, double*);
};

template <class T>
static constexpr LineLoops<T> kLineLoops{widen<T>, add_row_squares<T>, add_column_squares<T>};

/// The same for the commonest types, in wide vectors.
struct LimitsKernel {
  LineLoops<float> floats;
  LineLoops<double> doubles;
  LineLoops<std::int8_t> bytes;
  LineLoops<std::uint8_t> unsigned_bytes;
  LineLoops<std::int64_t> longs;
  static const LimitsKernel sse2, avx2, avx512, neon;
};

}  // namespace rademacher
