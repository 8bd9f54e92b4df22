#pragma once

#include "kernels/four_rows.h"

namespace rankfold::kernels {
namespace {

template <class S>
void score_pairs(S shape, Rows users, Rows items, const std::int32_t* user,
                 const std::int32_t* item, std::int64_t count, float* out) {
  constexpr std::int64_t kAhead = 12;
  const auto known = [](std::int32_t index) { return index < 0 ? 0 : index; };
  for (std::int64_t k = 0; k < count; ++k) {
    const std::int64_t ahead = k + kAhead < count ? k + kAhead : k;
    for (std::int64_t at = 0; at < shape.floats(); at += 16) {
      __builtin_prefetch(users.factors + known(user[ahead]) * shape.floats() + at);
      __builtin_prefetch(items.factors + known(item[ahead]) * shape.floats() + at);
    }
    const auto* p = shape.row(users.factors, known(user[k]));
    const auto* q = shape.row(items.factors, known(item[k]));
    typename S::Vector products{};
    for (std::int64_t v = 0; v < shape.vectors(); ++v) products += p[v] * q[v];
    out[k] = sum(products) + users.biases[known(user[k])] + items.biases[known(item[k])];
  }
}

void score(Rows users, Rows items, int stride, const std::int32_t* user, const std::int32_t* item,
           std::int64_t count, float* out) {
  with_shape(stride, [&](auto shape) { score_pairs(shape, users, items, user, item, count, out); });
}

// out = sum of values[k] * right[indices[k]]
template <class S>
RANKFOLD_INLINE void combine(S shape, const float* right, const std::int32_t* indices,
                             const float* values, std::int64_t count,
                             typename S::Vector* __restrict out) {
  for (std::int64_t v = 0; v < shape.vectors(); ++v) out[v] = typename S::Vector{};
  std::int64_t k = 0;
  for (; k + 4 <= count; k += 4) {
    const FourRows<S> four(shape, right, indices + k);
    for (std::int64_t v = 0; v < shape.vectors(); ++v) {
      out[v] += values[k] * four.at(0, v) + values[k + 1] * four.at(1, v) +
                values[k + 2] * four.at(2, v) + values[k + 3] * four.at(3, v);
    }
  }
  for (; k < count; ++k) {
    const auto* row = shape.row(right, indices[k]);
    for (std::int64_t v = 0; v < shape.vectors(); ++v) out[v] += values[k] * row[v];
  }
}

void multiply_sparse(const SparseRows& left, const float* right, int stride, float* out) {
  with_shape(stride, [&](auto shape) {
    for (std::int64_t row = left.begin; row < left.end; ++row) {
      const std::int64_t first = left.offsets[row];
      combine(shape, right, left.indices + first, left.values + first,
              left.offsets[row + 1] - first, shape.row(out, row));
    }
  });
}

void add_terms(const Terms& terms, const std::int32_t* indices, const float* values,
               std::int64_t count, float* sums) {
  const auto constant = load<Float4>(terms.constant);
  const auto linear = load<Float4>(terms.linear);
  const auto square = load<Float4>(terms.square);
#pragma GCC unroll 4
  for (std::int64_t k = 0; k < count; ++k) {
    float* const four = sums + std::int64_t{4} * indices[k];
    save(load<Float4>(four) + (constant + values[k] * (linear + values[k] * square)), four);
  }
}

}  // namespace
}  // namespace rankfold::kernels
