// Operations on one contiguous piece of a row or a column, of any type.
#pragma once

#include <cstring>

#include "input/limits.hpp"
#include "simd/dispatch.hpp"
#include "support.hpp"

namespace rademacher {

// A strip's column limits stay in L1 while the rows stream past.
constexpr size_t kStrip = 2048;
// Packed rows wait until they fill a cache line of each column.
constexpr size_t kStagedRows = 64;

template <class T>
LineLoops<T> loops_for() {
  if constexpr (std::is_same_v<T, float>) return kernel<LimitsKernel>().floats;
  if constexpr (std::is_same_v<T, double>) return kernel<LimitsKernel>().doubles;
  if constexpr (std::is_same_v<T, std::int8_t>) return kernel<LimitsKernel>().bytes;
  if constexpr (std::is_same_v<T, std::uint8_t>) return kernel<LimitsKernel>().unsigned_bytes;
  if constexpr (std::is_same_v<T, std::int64_t>) return kernel<LimitsKernel>().longs;
  return kLineLoops<T>;
}

template <class T>
void widen_each(const T* line, size_t count, T* low, T* high) {
  constexpr size_t kWorthACall = 32;
  if (count >= kWorthACall) return loops_for<T>().widen(line, count, low, high);
  widen(line, count, low, high);
}

/// Floating-point reductions are vectorised only if their lanes are spelled out.
template <class T>
void widen_by_all(const T* line, size_t count, T& low, T& high) {
  constexpr size_t kWidth = 128;
  T least = low, most = high;
  if (count >= 2 * kWidth) {
    T lows[kWidth], highs[kWidth];
    std::copy_n(line, kWidth, lows);
    std::copy_n(line, kWidth, highs);
    for (size_t i = kWidth; i < count; i += kWidth) {
      widen_each(line + i, std::min(kWidth, count - i), lows, highs);
    }
    for (size_t half = kWidth / 2; half; half /= 2) {
      widen_each(lows + half, half, lows, highs);
      widen_each(highs + half, half, lows, highs);
    }
    widen(lows, 1, &least, &most);
    widen(highs, 1, &least, &most);
  } else {
    for (size_t i = 0; i < count; ++i) widen(line + i, 1, &least, &most);
  }
  low = least;
  high = most;
}

/// Writes a byte for each eight entries, kStagedRows apart, and says whether all were at a limit.
/// From the origin zero a constant column may sit at either limit, so there a bit is the sign.
template <class T>
bool pack_row(const T* line, size_t count, const T* low, const T* high, bool by_sign,
              std::uint8_t* out) {
  static constexpr T kZeros[kStrip] = {};
  const T* from = by_sign ? kZeros : low;
  std::uint8_t flags[kStrip + 8], stray = 0;
  for (size_t i = 0; i < count; ++i) {
    flags[i] = line[i] > from[i];
    stray |= (line[i] != low[i]) & (line[i] != high[i]);
  }
  std::memset(flags + count, 0, 8);
  for (size_t i = 0; i < count; i += 8, out += kStagedRows) {
    std::uint64_t eight;
    std::memcpy(&eight, flags + i, 8);
    *out = std::uint8_t(eight * 0x0102040810204080 >> 56);  // Gathers each byte's low bit.
  }
  return !stray;
}

/// Sets one bit of each byte where the entry is above `from`, and says whether all were at a limit.
template <class T>
bool pack_column(const T* __restrict line, size_t count, T low, T high, T from, size_t place,
                 std::uint8_t* __restrict out) {
  const auto bit = std::uint8_t(1 << place);
  std::uint8_t stray = 0;
  for (size_t i = 0; i < count; ++i) {
    out[i] |= line[i] > from ? bit : 0;
    stray |= (line[i] != low) & (line[i] != high);
  }
  return !stray;
}

}  // namespace rademacher
