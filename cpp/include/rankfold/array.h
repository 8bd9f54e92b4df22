// The storage behind ratings and factors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <vector>

namespace rankfold {

namespace detail {

void* allocate(std::size_t bytes);
void deallocate(void* memory, std::size_t bytes) noexcept;

template <class T>
struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <class U>
  Allocator(const Allocator<U>& /*other*/) noexcept {}

  T* allocate(std::size_t count) { return static_cast<T*>(detail::allocate(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) noexcept {
    detail::deallocate(memory, count * sizeof(T));
  }
  template <class U>
  void construct(U* element) {
    ::new (static_cast<void*>(element)) U;
  }
  bool operator==(const Allocator&) const = default;
};

}  // namespace detail

/// A vector aligned to a cache line, on huge pages when large. `Array<float>(n)` leaves its
/// elements unset, so that the threads that fill them are the first to touch them.
template <class T>
using Array = std::vector<T, detail::Allocator<T>>;

/// The position of a user or an item.
using Index = std::int32_t;

/// One vector a row. Rows are padded with zeros to `stride` floats, a whole number of SIMD vectors.
class Factors {
 public:
  Factors() = default;
  /// Leaves the contents unset, padding included.
  Factors(std::int64_t rows, int rank);

  std::int64_t rows() const { return rows_; }
  int rank() const { return rank_; }
  int stride() const { return stride_; }
  float* row(std::int64_t index) { return values_.data() + index * stride_; }
  const float* row(std::int64_t index) const { return values_.data() + index * stride_; }

 private:
  std::int64_t rows_ = 0;
  int rank_ = 0;
  int stride_ = 0;
  Array<float> values_;
};

}  // namespace rankfold
