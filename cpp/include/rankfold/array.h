// The storage behind ratings and factors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <utility>
#include <vector>

namespace rankfold {

namespace detail {

void* allocate(std::size_t bytes);
void deallocate(void* memory, std::size_t bytes) noexcept;
int padded(int rank);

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

/// Values that no longer change, cheap to copy: a finished Array, or a part of a mapped file.
template <class T>
class Shared : public std::span<const T> {
 public:
  Shared() = default;
  Shared(Array<T>&& values) : Shared(std::make_shared<const Array<T>>(std::move(values))) {}
  Shared(std::span<const T> values, std::shared_ptr<const void> owner)
      : std::span<const T>(values), owner_(std::move(owner)) {}

  const std::shared_ptr<const void>& owner() const { return owner_; }

 private:
  explicit Shared(const std::shared_ptr<const Array<T>>& values) : Shared(*values, values) {}

  std::shared_ptr<const void> owner_;
};

/// The position of a user or an item.
using Index = std::int32_t;

/// One vector a row. Rows are padded with zeros to `stride` floats, a whole number of SIMD vectors.
template <class Storage>
class BasicFactors {
 public:
  BasicFactors() = default;
  /// Leaves the contents unset, padding included.
  BasicFactors(std::int64_t rows, int rank)
      : BasicFactors(rows, rank, Array<float>(rows * detail::padded(rank))) {}
  /// Over values that are padded and aligned already.
  BasicFactors(std::int64_t rows, int rank, Storage values)
      : rows_(rows), rank_(rank), stride_(detail::padded(rank)), values_(std::move(values)) {}

  std::int64_t rows() const { return rows_; }
  int rank() const { return rank_; }
  int stride() const { return stride_; }
  auto* row(std::int64_t index) { return values_.data() + index * stride_; }
  const float* row(std::int64_t index) const { return values_.data() + index * stride_; }
  const Storage& values() const { return values_; }

 private:
  std::int64_t rows_ = 0;
  int rank_ = 0;
  int stride_ = 0;
  Storage values_;
};

using Factors = BasicFactors<Array<float>>;
using SharedFactors = BasicFactors<Shared<float>>;

}  // namespace rankfold
