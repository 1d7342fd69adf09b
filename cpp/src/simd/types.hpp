// What code for every instruction set shares with the rest of the core.
//
// Each *.simd.cpp file is compiled once per instruction set. An inline function or a template that
// it shared with other code could be linked in its widest form and crash an older processor. So the
// headers that it includes hold only constants, plain structs of raw pointers, and declarations.
//
// Everywhere, bit j of a sign vector's index is set where sign j is +1, and doubles hold integers
// under 2^53, so that they add exactly.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rademacher {

__extension__ using int128 = __int128;
using std::size_t;

/// Adding this to a double under 2^51 rounds it to an integer, held in the low bits.
constexpr double kRounder = 0x1.8p52;
constexpr std::int64_t kRounderBits = 0x4338000000000000;

}  // namespace rademacher
