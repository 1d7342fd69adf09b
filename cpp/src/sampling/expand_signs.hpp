#pragma once

#include "sampling/sign_kernel.hpp"
#include "simd/simd.hpp"

namespace rademacher {
namespace {

/// The low bits, as +1 and -1.
template <size_t Count = kLanes, class T>
[[gnu::always_inline]] inline void expand_signs(uint64_t flags, T* signs) {
  constexpr size_t kBits = 8 * sizeof(T);
  using Unsigned = std::make_unsigned_t<T>;
  static constexpr struct Masks {
    Unsigned bit[kBits] = {};
    constexpr Masks() {
      for (size_t i = 0; i < kBits; ++i) bit[i] = Unsigned(Unsigned{1} << i);
    }
  } masks;
  UNROLLED for (size_t start = 0; start < Count; start += kBits) {
    const auto part = Unsigned(flags >> start);
#pragma GCC unroll 1  // Unrolled first, the loop would not be vectorised.
    for (size_t i = 0; i < kBits; ++i) signs[start + i] = part & masks.bit[i] ? 1 : -1;
  }
}

}  // namespace
}  // namespace rademacher
