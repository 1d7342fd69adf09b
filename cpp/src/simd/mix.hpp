#pragma once

#include <cstdint>

namespace rademacher {

/// The odd number nearest 2^64 over the golden ratio, which spreads consecutive counters.
constexpr std::uint64_t kStride = 0x9e3779b97f4a7c15;

/// The SplitMix64 output function: a bijection in which every input bit affects every output bit.
/// It is static, so that each instruction set keeps its own copy.
static inline std::uint64_t mix(std::uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

}  // namespace rademacher
