#include "sampling/subsets/ordered.hpp"
#include "sampling/subsets/rectangles.hpp"

namespace rademacher {

const SubsetKernel SubsetKernel::RADEMACHER_ISA = {rademacher::walk, rademacher::intervals,
                                                   Rectangles::run};

}  // namespace rademacher
