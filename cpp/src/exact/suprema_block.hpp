// How a kernel hands its suprema to a sink. sinks.hpp has the sinks themselves.
#pragma once

#include "simd/types.hpp"

namespace rademacher {

/// A lane has 1, 2, 4 or 8 bytes. Its "size" is the logarithm of that.
constexpr int kLaneSizes = 4;

/// What a lane holds beyond its score. Bytes are unsigned, because SSE2 has no signed byte max. The
/// widest lanes are the doubles score + kRounder, which share an exponent, so they add as integers
/// and compare as doubles. That keeps twice as many units busy.
constexpr std::int64_t kLaneBias[kLaneSizes] = {128, 0, 0, kRounderBits};

/// The largest score that each lane holds.
constexpr double kLaneBound[kLaneSizes] = {127, 32767, 2147483647, 0x1p51};

struct SupremaBlock {
  const void* lanes;
  size_t count;
  int lane_size;
};

class Sink;
void hand_over(Sink& sink, const SupremaBlock& block);

}  // namespace rademacher
