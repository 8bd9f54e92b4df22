// The vector code, behind one table for each instruction set. A kernel takes a block of work; it
// does not allocate, throw or start threads.
//
// Only plain data may appear here. An inline function that kernels.cpp shared with other files
// would be emitted once for each instruction set, and the linker might keep the widest for all.
#pragma once

#include <cstdint>
#include <string_view>

namespace rankfold::kernels {

inline constexpr int kMaxStride = 4096;

/// Factor rows of `stride` floats, zero-padded. The stride is a multiple of 4 and rows are
/// aligned to the widest vector that divides it.
struct Rows {
  const float* factors;
  const float* biases;
};

/// Rows [begin, end) of a CSR matrix.
struct SparseRows {
  const std::int64_t* offsets;
  const std::int32_t* indices;
  const float* values;
  std::int64_t begin;
  std::int64_t end;
};

/// Four ratings by one user. Spare places point at a blank item, whose gain is 0.
struct Quad {
  float ratings[4];
  std::int32_t items[4];
  std::int32_t user;
};

/// What SGD keeps beside each row. The row's true factors are gain * stored factors, which
/// multiplies its step by gain^2 at no cost in the inner loop.
struct alignas(16) RowState {
  float bias;
  float gain;
  float keep;       // The penalty: each visit multiplies the factors by this,
  float bias_keep;  // and the bias by this.
};

struct SgdJob {
  const Quad* quads;     // Followed by at least kQuadsReadAhead readable ones.
  const float* weights;  // Four a quad. Null: all 1.
  std::int64_t count;
  float* users;
  float* items;
  RowState* user_states;
  RowState* item_states;
  int stride;
  float rate;
  float bias_rate;
  float heaviest;  // A greater weight steps as this one does.
};

inline constexpr int kQuadsReadAhead = 16;

/// One rating of each of four rows. Where a row has run out, it gives 0 to a blank row of zeros.
struct Column {
  float ratings[4];
  std::int32_t others[4];
};

inline constexpr int kColumnsReadAhead = 4;

/// Slice s is rows 4s .. 4s + 3, whose ratings are columns [offsets[s], offsets[s + 1]).
struct DescentJob {
  const std::int64_t* offsets;
  const Column* columns;  // Followed by at least kColumnsReadAhead readable ones.
  const float* weights;   // Four a column. Null: all 1.
  std::int32_t blank;
  std::int64_t first_slice;
  std::int64_t end_slice;
  Rows own;
  Rows other;
  float* next_factors;  // May be own.factors.
  float* next_biases;
  int rank;
  int stride;
  float penalty;
  float bias_penalty;
  float rate;        // 0: each row takes the step that minimises the objective.
  float bias_share;  // The biases' step, relative to the factors'.
};

struct DescentResult {
  double errors_before;  // sum w e^2
  double penalty_after;
};

/// A dense matrix with any layout: element (r, c) is values[r * row_step + c * column_step].
struct DenseRows {
  const float* values;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_step;
  std::int64_t column_step;
};

struct Table {
  int lanes;

  /// One pass over the quads; returns sum w e^2. With the true factors p and q, a quad does
  ///   p = keep p + rate gain^2 sum w e q,    q = keep q + rate gain^2 w e p
  /// and the same for the biases. To hide its latency, a quad's errors e are measured, and its
  /// biases stepped, before the two quads in front of it have stepped their factors.
  double (*sgd)(const SgdJob&);

  /// next = own + rate (sum w e other - penalty own), row by row.
  DescentResult (*descend)(const DescentJob&);

  /// out[k] = users[user[k]] . items[item[k]] + their biases. A negative index counts as 0.
  void (*score)(Rows users, Rows items, int stride, const std::int32_t* user,
                const std::int32_t* item, std::int64_t count, float* out);

  /// out = left * right, where right and out have rows of `stride` floats.
  void (*multiply_sparse)(const SparseRows& left, const float* right, int stride, float* out);
  void (*multiply_dense)(const DenseRows& left, const float* right, int stride, float* out);
};

/// The table of instruction_set().
const Table& active();

/// Throws std::invalid_argument unless the name is among instruction_sets().
const Table& table_of(std::string_view name);

}  // namespace rankfold::kernels
