// The vector code, behind one table for each instruction set. A kernel takes a block of work; it
// does not allocate, start threads or throw any exception of its own.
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
  const float* user_pulls;  // Rows like the users', one added at each visit. Null: none.
  RowState* user_states;
  RowState* item_states;
  int stride;
  float rate;
  float bias_rate;
  float heaviest;  // A greater weight steps as this one does.
  bool is_cached;  // Whether the rows of these quads' items all fit in a core's own cache.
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

/// A user, an item that the user has, and one that the user has not.
struct Triple {
  std::int32_t user;
  std::int32_t liked;
  std::int32_t other;
  float weight;
};

inline constexpr int kTriplesAtOnce = 16;

struct PairwiseJob {
  const Triple* triples;  // Followed by at least kTriplesAtOnce readable ones, of the same rows.
  std::int64_t count;
  float* users;
  float* items;
  float* biases;  // The items'.
  int stride;
  float rate;
  float keep;        // The penalty: each step multiplies its three rows by this,
  float bias_keep;   // and its two biases by this.
  float bias_share;  // The biases' step, relative to the factors'.
};

inline constexpr int kEntriesReadAhead = 32;
inline constexpr int kPackedRows = 64;
/// A diagonal is multiplied by this, to keep a singular matrix clear of its own rounding.
inline constexpr float kDamping = 1 + 4e-6F;

/// Each row seeks the factors x and the bias b that minimise
///   sum (w (t - s)^2 - w0 s^2) + penalty |x - prior|^2 + bias_penalty b^2
/// over its entries, where s = x . other factors + b, and t is the value less the other bias.
/// The sum is the row's errors.
struct SolveJob {
  SparseRows entries;    // Followed by kEntriesReadAhead readable ones. Null values: all 1.
  const float* weights;  // Null: all 1.
  float missing_weight;  // w0, which no weight is below.
  Rows other;            // Null biases: all 0.
  float* factors;        // The start and the result, from row entries.begin on.
  const float* priors;   // Likewise from entries.begin on. Null: all 0.
  float* biases;         // Null: b = 0.
  int rank;
  int stride;
  float penalty;
  const float* penalty_scales;  // One for each row. Null: all 1.
  float bias_penalty;
  int steps;         // For solve_by_steps.
  bool nonnegative;  // For solve_exactly,
  float* scratch;    // which needs (stride + 16) * (stride + 16 + kPackedRows) aligned floats.
  void (*poll)(const void* context);  // solve_exactly calls it within a row. It may throw.
  const void* context;
};

/// A row is `rank` factors, a bias, and at least one zero. With the other side fixed, a row x has a
/// normal posterior, whose density is proportional to  exp(-E / 2)  for
///   E = precision own_precision sum w other_precision (t - s)^2 + sum penalty (x - prior)^2
/// where s is the score and t the entry's value. The sum over the entries is the row's errors.
///
/// An overshoot above 1 lands beyond the mean, which explores the posterior faster (Adler 1981).
struct DrawJob {
  SparseRows entries;    // Its indices are followed by kEntriesReadAhead readable ones.
  const float* weights;  // Null: all 1.
  const float* others;
  const float* other_precisions;
  float* rows;
  const float* own_precisions;
  const float* priors;
  const float* penalties;   // Laid out as one row,
  const float* deviations;  // and 1 / sqrt(penalties).
  float precision;
  float overshoot;
  int rank;
  int stride;
  const float* normals;  // A stride for each row, and one for each of its first stride / 2 entries.
  float* errors;         // Written for each row,
  float* residuals;      // and t - s for each entry, unless this is null.
  float* scratch;        // (stride + 8) * (stride + kPackedRows) aligned floats.
  void (*poll)(const void* context);  // As in SolveJob.
  const void* context;
};

inline constexpr int kFeatureLanes = 16;

/// kFeatureLanes ridge regressions on the same features, which minimise
///   |residuals|^2 + penalty |weights|^2.
/// Each feature's weight in turn goes to its best value, times the overshoot, plus a normal draw
/// whose variance is  variance / (square + penalty).
struct FeatureJob {
  SparseRows features;   // A row for each feature, which lists the rows that have it.
  const float* squares;  // Of each feature's values.
  float* weights;        // These five are aligned rows of kFeatureLanes.
  float* residuals;
  const float* penalties;
  const float* variances;
  const float* normals;  // From features.begin on. Null: no draw.
  float overshoot;
};

/// The three kernels that take plain arrays work on a multiple of this many elements.
inline constexpr int kRun = 16;

/// A standard normal draw between each low and high. Those are replaced by the slopes of
/// ln(the chance of lying between them) along each.
struct CutJob {
  float* lows;
  float* highs;
  float* draws;
  std::int64_t count;
  std::uint64_t key;
};

/// A score plus normal noise is rated values[k] if k of the cuts lie below it.
struct Levels {
  const float* values;
  const float* cuts;
  int count;
};

inline constexpr int kPanelItems = 64;

/// A panel is rank + 1 rows of kPanelItems floats: the items' biases, then each of their factors.
struct PanelJob {
  const float* panel;
  int rank;
  std::int64_t count;  // Of users. The arrays below have an element for each.
  const float* const* users;
  const float* thresholds;
  float* scores;        // kPanelItems for each user; aligned.
  std::uint64_t* hits;  // Bit k is set if item k scores above the user's threshold.
};

/// What a dense product may skip.
enum class Triangle : std::uint8_t {
  kNone,
  kUpperRight,   // The right matrix is 0 below its diagonal,
  kLowerRight,   // or above it.
  kUpperResult,  // The result is not needed below its diagonal.
};

/// A dense matrix with any layout: element (r, c) is values[r * row_step + c * column_step].
struct DenseRows {
  const float* values;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_step;
  std::int64_t column_step;
};

/// Four polynomials in y:  constant + linear y + square y^2.
struct Terms {
  float constant[4];
  float linear[4];
  float square[4];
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

  /// One pass over the triples; returns the sum of -ln sigmoid(m), where the margin m is the liked
  /// item's score less the other's. With g = rate weight sigmoid(-m), a triple does
  ///   p = keep p + g (liked - other),   liked = keep liked + g p,   other = keep other - g p
  /// and the same for the biases. kTriplesAtOnce margins are measured before any of their steps.
  double (*step_pairwise)(const PairwiseJob&);

  /// By conjugate gradients; and by Cholesky or, for nonnegative factors, coordinate descent.
  /// Both return the sum of the rows' errors afterwards.
  double (*solve_by_steps)(const SolveJob&);
  double (*solve_exactly)(const SolveJob&);

  void (*draw_rows)(const DrawJob&);
  void (*sweep_features)(const FeatureJob&);

  /// Independent standard normal draws, which depend on the key alone.
  void (*fill_normals)(std::uint64_t key, std::int64_t count, float* out);
  void (*cut_normals)(const CutJob&);
  /// Turns each score into its expected rating, for noise whose deviation is 1 / sharpness.
  void (*expect_levels)(const Levels&, const float* sharpness, std::int64_t count, float* scores);

  /// out[k] = users[user[k]] . items[item[k]] + their biases. A negative index counts as 0.
  void (*score)(Rows users, Rows items, int stride, const std::int32_t* user,
                const std::int32_t* item, std::int64_t count, float* out);

  /// A score is user . item + item bias. Its bits do not depend on the other users in the job.
  void (*score_panel)(const PanelJob&);

  /// out = left * right, where right and out have rows of `stride` floats.
  void (*multiply_sparse)(const SparseRows& left, const float* right, int stride, float* out);
  void (*multiply_dense)(const DenseRows& left, const float* right, int stride, Triangle,
                         float* out);

  /// Cholesky, a few rows at a time: turns rows [first_row, end_row) of [A B] into those of
  /// [U inverse(U')B], where U'U = A, which has `size` rows. Only A's upper triangle is read.
  /// first_row is a multiple of 4, and the matrix has room for a multiple of 4 rows.
  void (*factorise)(float* matrix, int stride, int size, int first_row, int end_row);

  /// Adds the terms at values[k] to the four floats at sums[4 indices[k]], for each k.
  void (*add_terms)(const Terms&, const std::int32_t* indices, const float* values,
                    std::int64_t count, float* sums);
};

/// The table of instruction_set().
const Table& active();

/// Throws std::invalid_argument unless the name is among instruction_sets().
const Table& table_of(std::string_view name);

}  // namespace rankfold::kernels
