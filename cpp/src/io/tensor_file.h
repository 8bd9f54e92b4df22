// Named arrays in the safetensors layout, under a format version and a checksum.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "io/header.h"
#include "rankfold/array.h"
#include "support/team.h"

namespace rankfold {

template <class T>
std::string dtype_of() {
  const char kind = std::floating_point<T> ? 'F' : std::signed_integral<T> ? 'I' : 'U';
  return std::string(1, kind) += std::to_string(8 * sizeof(T));
}

/// Throws ModelFileError, for an altered file, unless `holds`.
void require_intact(bool holds, const std::string& part);

using Sink = std::function<void(std::span<const std::byte>)>;

class TensorWriter {
 public:
  explicit TensorWriter(std::string_view model_name) : model_name_(model_name) {}

  /// Of one dimension, unless a shape is given.
  template <class T>
  void add(const std::string& name, const Shared<T>& values,
           const std::optional<std::vector<std::int64_t>>& shape = {}) {
    tensors_.push_back({name,
                        dtype_of<T>(),
                        shape.value_or(std::vector{std::ssize(values)}),
                        {std::as_bytes(std::span<const T>(values)), values.owner()},
                        sizeof(T),
                        1,
                        values.size_bytes(),
                        0});
  }

  /// Without its padding.
  void add(const std::string& name, const SharedFactors& factors);

  std::int64_t size() const;
  void write(const Sink& sink, const Team& team) const;

 private:
  /// `rows` runs of `row_bytes`, which start `step` apart.
  struct Tensor {
    std::string name;
    std::string dtype;
    std::vector<std::int64_t> shape;
    Shared<std::byte> bytes;
    std::size_t alignment;
    std::int64_t rows;
    std::size_t row_bytes;
    std::size_t step;
  };

  std::vector<Tensor> in_order() const;
  Header header() const;

  std::string model_name_;
  std::vector<Tensor> tensors_;
};

/// Every fault is a ModelFileError. What it returns shares the file's memory if that is aligned.
class TensorReader {
 public:
  /// Checks the format, the version, the length and the checksum. `file` starts at a cache line.
  TensorReader(Shared<std::byte> file, const Team& team);

  std::string model_name() const;
  bool has(const std::string& name) const { return header_.tensors.contains(name); }

  template <class T>
  Shared<T> read(const std::string& name, std::size_t dimensions = 1) const {
    const auto bytes = bytes_of(name, dtype_of<T>(), dimensions);
    const std::size_t count = bytes.size() / sizeof(T);
    if (is_aligned(bytes, alignof(T)))
      return {{reinterpret_cast<const T*>(bytes.data()), count}, file_.owner()};
    Array<T> copy(count);
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(copy.data()));
    return copy;
  }

  /// Copies them if this processor's vectors need padding.
  SharedFactors read_factors(const std::string& name, std::int64_t rows) const;

 private:
  static bool is_aligned(std::span<const std::byte> bytes, std::size_t unit) {
    return reinterpret_cast<std::uintptr_t>(bytes.data()) % unit == 0;
  }

  std::span<const std::byte> bytes_of(const std::string& name, const std::string& dtype,
                                      std::size_t dimensions) const;

  Shared<std::byte> file_;
  const Team& team_;
  Header header_;
  std::span<const std::byte> body_;
};

}  // namespace rankfold
