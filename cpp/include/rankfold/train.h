// The trainers. An option that is left unset is chosen from the training ratings.
// docs/models.md gives the objectives, the units and the formulas of the defaults.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "rankfold/execution.h"
#include "rankfold/model.h"
#include "rankfold/ratings.h"

namespace rankfold {

inline constexpr int kMaxRank = 4096;
inline constexpr int kMaxBlocks = 256;
inline constexpr int kMaxSteps = 100;

struct CommonOptions {
  std::uint64_t seed = 0;
};

/// Each item's number of users.
struct PopularOptions : CommonOptions {};

struct EpochOptions : CommonOptions {
  int epochs = 20;              ///< At most. 0 returns the start.
  std::optional<double> tol{};  ///< Stop once the loss moves by less than tol * ratings.
  int patience = 10;            ///< Stop after this many epochs without a better validation score.
  std::optional<double> reg{};  ///< Both factor penalties; in Baseline, both bias penalties.
};

struct RatingOptions : EpochOptions {
  std::optional<double> reg_user_bias{};  ///< Charged once a user, in every model.
  std::optional<double> reg_item_bias{};
  bool clip = true;  ///< Keep predictions within the range of the training ratings.
};

/// The mean and the biases, by alternating exact solves.
struct BaselineOptions : RatingOptions {};

/// Where the factors start.
enum class Init : std::uint8_t {
  kNormal,   ///< Small and random.
  kUniform,  ///< Uniform on [0, 1 / rank).
  kSvd,      ///< The truncated SVD of what the biases leave, with zeros for missing ratings.
  kGiven,    ///< user_start and item_start.
};

struct FactorOptions : RatingOptions {
  int rank = 64;
  bool biases = true;
  std::optional<double> reg_user{};  ///< On the user factors; overrides reg.
  std::optional<double> reg_item{};
  Init init = Init::kNormal;
  std::vector<float> user_start;  ///< users x rank, row by row, in the order of Ratings::users.
  std::vector<float> item_start;
};

struct DescentOptions : FactorOptions {
  std::optional<double> learning_rate{};
  std::optional<double> learning_rate_user{};  ///< Overrides learning_rate.
  std::optional<double> learning_rate_item{};
};

/// Stochastic gradient descent. Factor penalties are charged once a rating. Penalties and steps
/// apply to ratings scaled to unit spread, so they mean the same on any scale.
struct SgdOptions : DescentOptions {
  /// The matrix is cut into blocks x blocks tiles, which keeps up to `blocks` threads busy.
  std::optional<int> blocks{};
};

/// Full-batch descent on the observed cells. Factor penalties are charged once a row. Penalties
/// and steps are in the ratings' own units. Without a step, each row takes its best one.
struct GradientDescentOptions : DescentOptions {
  GradientDescentOptions() {
    rank = 16;
    epochs = 200;
  }
};

/// How alternating least squares solves for a row.
enum class Solver : std::uint8_t {
  kConjugateGradient,  ///< `steps` steps from the row's last solution.
  kExact,              ///< Cholesky.
};

/// Alternating least squares on ratings. The objective and its units are gradient descent's.
struct AlsOptions : FactorOptions {
  AlsOptions() { epochs = 10; }

  Solver solver = Solver::kConjugateGradient;
  int steps = 2;
  bool nonnegative = false;  ///< Keep factors at or above 0, by coordinate descent for any solver.
};

// The models below learn from events. A value of 0 is no event, and a negative one is refused.

/// How an event's value v sets its confidence.
enum class Confidence : std::uint8_t {
  kLog,     ///< 1 + alpha log(1 + v / the least v)
  kLinear,  ///< 1 + alpha v
};

/// Alternating least squares on every cell. The penalty is charged once a row.
struct ImplicitAlsOptions : EpochOptions {
  ImplicitAlsOptions() { epochs = 15; }

  int rank = 64;
  std::optional<double> alpha{};
  Confidence confidence = Confidence::kLog;
  Solver solver = Solver::kConjugateGradient;
  int steps = 2;
};

/// Bayesian personalised ranking. An epoch compares each event with one item that its user lacks,
/// and the penalty is charged once a comparison.
struct BprOptions : EpochOptions {
  BprOptions() {
    epochs = 100;
    patience = 100;  // Much of the gain comes late, once the rate has fallen.
  }

  int rank = 64;
  bool biases = true;  ///< For the items.
  std::optional<double> learning_rate{};
  std::optional<int> blocks{};  ///< As in SgdOptions, but at most one for 32 items.
};

struct FitContext : Execution {
  /// If set, training stops early and returns the epoch that scored best on these ratings.
  const Ratings* validation = nullptr;
  std::function<void(const Epoch&)> on_epoch{};
};

/// Throws std::invalid_argument, naming the option, if one is out of range. fit() calls it.
void validate(const BaselineOptions& options);
void validate(const SgdOptions& options);
void validate(const GradientDescentOptions& options);
void validate(const AlsOptions& options);
void validate(const ImplicitAlsOptions& options);
void validate(const BprOptions& options);
inline void validate(const PopularOptions& /*options*/) {}

/// The same ratings and options give the same bits at any thread count, on one instruction set.
Model fit(const Ratings& train, const BaselineOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const SgdOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const GradientDescentOptions& options,
          const FitContext& context = {});
Model fit(const Ratings& train, const AlsOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const ImplicitAlsOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const BprOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const PopularOptions& options, const FitContext& context = {});

}  // namespace rankfold
