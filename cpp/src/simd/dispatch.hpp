// Chooses among the copies of a kernel.
//
// A kernel is a struct of function pointers, with one static member for each instruction set. Its
// *.simd.cpp file defines the member that RADEMACHER_ISA names.
#pragma once

#include <string>

#include "simd/types.hpp"

namespace rademacher {

enum class InstructionSet { sse2, avx2, avx512, neon };

InstructionSet chosen_instruction_set();

/// Overrides the choice for the whole process. Tests use it to run every instruction set.
void use_instruction_set(const std::string& name);

/// The width of a vector in the instruction set in use.
size_t vector_bytes();

template <class Kernel>
const Kernel& kernel() {
#ifdef __x86_64__
  const InstructionSet set = chosen_instruction_set();
  if (set == InstructionSet::avx512) return Kernel::avx512;
  return set == InstructionSet::avx2 ? Kernel::avx2 : Kernel::sse2;
#else
  return Kernel::neon;
#endif
}

}  // namespace rademacher
