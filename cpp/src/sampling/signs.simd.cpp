// Making random signs, and turning them so that draws lie across the lanes.
#include "sampling/sign_kernel.hpp"
#include "simd/mix.hpp"
#include "simd/simd.hpp"

namespace rademacher {
namespace {

inline void random_words(const uint64_t* __restrict keys, size_t count, uint64_t salt,
                         uint64_t* __restrict words) {
  for (size_t d = 0; d < count; ++d) words[d] = mix(keys[d] ^ salt);
}

/// Transposes 64 x 64 bits, by swapping the off-diagonal blocks of each size in turn.
inline void transpose_bits(uint64_t* square) {
  UNROLLED for (int level = 5; level >= 0; --level) {
    const int size = 1 << level;
    const uint64_t low_halves = ~uint64_t{0} / ((uint64_t{1} << size) + 1);
    for (int block = 0; block < 64; block += 2 * size) {
      for (int i = block; i < block + size; ++i) {
        const uint64_t differ = (square[i] >> size ^ square[i + size]) & low_halves;
        square[i] ^= differ << size;
        square[i + size] ^= differ;
      }
    }
  }
}

}  // namespace

const SignKernel SignKernel::RADEMACHER_ISA = {rademacher::random_words,
                                               rademacher::transpose_bits};

}  // namespace rademacher
