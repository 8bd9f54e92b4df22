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

template <class S>
RANKFOLD_INLINE auto* zeroed_row(S shape, float* rows, std::int64_t index) {
  auto* row = shape.row(rows, index);
  for (std::int64_t k = 0; k < shape.vectors(); ++k) row[k] = typename S::Vector{};
  return row;
}

void multiply_sparse(const SparseRows& left, const float* right, int stride, float* out) {
  with_shape(stride, [&]<class S>(S shape) {
    for (std::int64_t row = left.begin; row < left.end; ++row) {
      auto* total = zeroed_row(shape, out, row);
      for_each_four(left, row, [&](const std::int32_t* columns, Float4 values, Float4 weights) {
        FourRows<S>(shape, right, columns).add_to(total, weights * values);
      });
    }
  });
}

void multiply_dense(const DenseRows& left, const float* right, int stride, float* out) {
  with_shape(stride, [&]<class S>(S shape) {
    for (std::int64_t row = 0; row < left.rows; ++row) {
      auto* total = zeroed_row(shape, out, row);
      for (std::int64_t first = 0; first < left.columns; first += 4) {
        std::int32_t columns[4] = {};
        Float4 values{};
        for (int j = 0; j < 4 && first + j < left.columns; ++j) {
          columns[j] = static_cast<std::int32_t>(first + j);
          values[j] = left.values[row * left.row_step + (first + j) * left.column_step];
        }
        FourRows<S>(shape, right, columns).add_to(total, values);
      }
    }
  });
}

}  // namespace
}  // namespace rankfold::kernels
