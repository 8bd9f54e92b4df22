#include <algorithm>
#include <cstdlib>
#include <string>

#include "kernels/kernels.h"
#include "rankfold/execution.h"
#include "support/require.h"

namespace rankfold {
namespace kernels {

// Each is kernels.cpp, compiled with that instruction set's flags.
extern const Table sse2, avx2, avx512, neon;

}  // namespace kernels
namespace {

struct InstructionSet {
  std::string_view name;
  const kernels::Table* table;
};

std::vector<InstructionSet> supported() {
  std::vector<InstructionSet> sets;
#ifdef __x86_64__
  // These also check that the operating system saves the wider registers.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl")) {
      sets.push_back({"avx512", &kernels::avx512});
    }
    sets.push_back({"avx2", &kernels::avx2});
  }
  sets.push_back({"sse2", &kernels::sse2});
#else
  sets.push_back({"neon", &kernels::neon});
#endif
  return sets;
}

InstructionSet named(std::string_view name) {
  std::string names;
  for (const InstructionSet& set : supported()) {
    if (set.name == name) return set;
    names += message(' ', set.name);
  }
  throw std::invalid_argument(
      message("RANKFOLD_ISA is '", name, "', but this processor has only:", names));
}

const InstructionSet& chosen() {
  static const InstructionSet set = [] {
    const char* wanted = std::getenv("RANKFOLD_ISA");
    return wanted == nullptr || *wanted == '\0' ? supported().front() : named(wanted);
  }();
  return set;
}

}  // namespace

const kernels::Table& kernels::active() { return *chosen().table; }

const kernels::Table& kernels::table_of(std::string_view name) { return *named(name).table; }

std::string_view instruction_set() { return chosen().name; }

std::vector<std::string_view> instruction_sets() {
  std::vector<std::string_view> names;
  for (const InstructionSet& set : supported()) names.push_back(set.name);
  return names;
}

}  // namespace rankfold
