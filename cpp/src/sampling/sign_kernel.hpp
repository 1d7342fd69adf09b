// The kernels that make random signs, and turn them so that draws lie across the lanes.
#pragma once

#include "simd/types.hpp"

namespace rademacher {

/// So many draws fill the bits of a word.
constexpr size_t kLanes = 64;

struct SignKernel {
  void (*random_words)(const std::uint64_t* keys, size_t count, std::uint64_t salt,
                       std::uint64_t* words);
  void (*transpose_bits)(std::uint64_t* square);
  static const SignKernel sse2, avx2, avx512, neon;
};

}  // namespace rademacher
