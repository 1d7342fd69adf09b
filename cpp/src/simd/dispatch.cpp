#include "simd/dispatch.hpp"

#include <atomic>
#include <cstdlib>
#include <vector>

#include "rademacher/rademacher.hpp"
#include "support.hpp"

namespace rademacher {
namespace {

struct Target {
  InstructionSet set;
  const char* name;
  size_t vector_bytes;
};

std::vector<const Target*> runnable() {
#ifdef __x86_64__
  static constexpr Target kSse2{InstructionSet::sse2, "sse2", 16};
  static constexpr Target kAvx2{InstructionSet::avx2, "avx2", 32};
  static constexpr Target kAvx512{InstructionSet::avx512, "avx512", 64};
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
      !__builtin_cpu_supports("fma")) {
    return {&kSse2};
  }
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512vl")) {
    return {&kSse2, &kAvx2, &kAvx512};
  }
  return {&kSse2, &kAvx2};
#else
  static constexpr Target kNeon{InstructionSet::neon, "neon", 16};
  return {&kNeon};
#endif
}

const Target* named(const std::string& name) {
  std::string choices;
  for (const Target* candidate : runnable()) {
    if (name == candidate->name) return candidate;
    choices += (choices.empty() ? "" : ", ") + std::string(candidate->name);
  }
  refuse("RADEMACHER_SIMD is '", name, "', but this processor runs only: ", choices, ".");
}

std::atomic<const Target*> chosen{nullptr};

const Target& target() {
  if (!chosen) {
    const char* forced = std::getenv("RADEMACHER_SIMD");
    chosen = forced && *forced ? named(forced) : runnable().back();
  }
  return *chosen;
}

}  // namespace

InstructionSet chosen_instruction_set() { return target().set; }
size_t vector_bytes() { return target().vector_bytes; }
std::string instruction_set() { return target().name; }
void use_instruction_set(const std::string& name) { chosen = named(name); }

std::vector<std::string> available_instruction_sets() {
  std::vector<std::string> names;
  for (const Target* candidate : runnable()) names.emplace_back(candidate->name);
  return names;
}

}  // namespace rademacher
