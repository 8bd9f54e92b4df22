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

// out = sum of value(k) * right[index(k)] over k in [0, count)
template <class S, class IndexOf, class ValueOf>
RANKFOLD_INLINE void combine(S shape, const float* right, std::int64_t count, const IndexOf& index,
                             const ValueOf& value, typename S::Vector* __restrict out) {
  for (std::int64_t v = 0; v < shape.vectors(); ++v) out[v] = typename S::Vector{};
  std::int64_t k = 0;
  for (; k + 4 <= count; k += 4) {
    const std::int32_t indices[4] = {index(k), index(k + 1), index(k + 2), index(k + 3)};
    const float values[4] = {value(k), value(k + 1), value(k + 2), value(k + 3)};
    const FourRows<S> four(shape, right, indices);
    for (std::int64_t v = 0; v < shape.vectors(); ++v) {
      out[v] += values[0] * four.at(0, v) + values[1] * four.at(1, v) + values[2] * four.at(2, v) +
                values[3] * four.at(3, v);
    }
  }
  for (; k < count; ++k) {
    const auto* row = shape.row(right, index(k));
    for (std::int64_t v = 0; v < shape.vectors(); ++v) out[v] += value(k) * row[v];
  }
}

void multiply_sparse(const SparseRows& left, const float* right, int stride, float* out) {
  with_shape(stride, [&](auto shape) {
    for (std::int64_t row = left.begin; row < left.end; ++row) {
      const std::int64_t first = left.offsets[row];
      const auto index = [&](std::int64_t k) { return left.indices[first + k]; };
      const auto value = [&](std::int64_t k) { return left.values[first + k]; };
      combine(shape, right, left.offsets[row + 1] - first, index, value, shape.row(out, row));
    }
  });
}

void multiply_dense(const DenseRows& left, const float* right, int stride, float* out) {
  with_shape(stride, [&](auto shape) {
    for (std::int64_t row = 0; row < left.rows; ++row) {
      const auto index = [](std::int64_t k) { return static_cast<std::int32_t>(k); };
      const auto value = [&](std::int64_t k) {
        return left.values[row * left.row_step + k * left.column_step];
      };
      combine(shape, right, left.columns, index, value, shape.row(out, row));
    }
  });
}

}  // namespace
}  // namespace rankfold::kernels
