#include "rankfold/array.h"

#include <algorithm>
#include <bit>

#include "kernels/kernels.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace rankfold {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

std::size_t alignment(std::size_t bytes) { return bytes >= kHugePage / 2 ? kHugePage : kCacheLine; }

template <class T>
T round_up(T value, T unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace

// Low ranks use a narrower vector rather than a wide one that is mostly padding.
int detail::padded(int rank) {
  const auto whole = static_cast<int>(std::bit_ceil(static_cast<unsigned>(rank)));
  return round_up(rank, std::clamp(whole, 4, kernels::active().lanes));
}

void* detail::allocate(std::size_t bytes) {
  const std::size_t unit = alignment(bytes);
  const std::size_t whole = round_up(bytes, unit);
  void* memory = ::operator new(whole, std::align_val_t{unit});
#ifdef __linux__
  if (unit == kHugePage) madvise(memory, whole, MADV_HUGEPAGE);
#endif
  return memory;
}

void detail::deallocate(void* memory, std::size_t bytes) noexcept {
  ::operator delete(memory, std::align_val_t{alignment(bytes)});
}

}  // namespace rankfold
