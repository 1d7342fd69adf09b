#include "input/limits.hpp"

namespace rademacher {

const LimitsKernel LimitsKernel::RADEMACHER_ISA = {
    kLineLoops<float>, kLineLoops<double>, kLineLoops<std::int8_t>, kLineLoops<std::uint8_t>,
    kLineLoops<std::int64_t>};

}  // namespace rademacher
