// The counts behind step-down p-values, over independent random sign vectors.
#pragma once

#include "exact/step_down/driver.hpp"

namespace rademacher {

/// Whether a row's threshold is held against the rows up to itself, or against all.
enum class Rivals { earlier_rows, all_rows };

/// For each row, the draws for which a rival reaches its threshold. They are the draws of
/// suprema().
std::vector<std::uint64_t> sample_step_down(const StepDownProblem& problem, Rivals rivals,
                                            std::uint64_t seed, std::uint64_t draws,
                                            const Control& control);

}  // namespace rademacher
