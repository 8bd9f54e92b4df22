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

struct CommonOptions {
  int epochs = 20;              ///< At most. 0 returns the start.
  std::optional<double> tol{};  ///< Stop once the loss moves by less than tol * ratings.
  int patience = 10;            ///< Stop after this many epochs without a better validation RMSE.
  std::optional<double> reg{};  ///< Both factor penalties; in Baseline, both bias penalties.
  std::optional<double> reg_user_bias{};  ///< Charged once a user, in every model.
  std::optional<double> reg_item_bias{};
  bool clip = true;  ///< Keep predictions within the range of the training ratings.
  std::uint64_t seed = 0;
};

/// The mean and the biases, by alternating exact solves.
struct BaselineOptions : CommonOptions {};

/// Where the factors start.
enum class Init : std::uint8_t {
  kNormal,   ///< Small and random.
  kUniform,  ///< Uniform on [0, 1 / rank).
  kSvd,      ///< The truncated SVD of what the biases leave, with zeros for missing ratings.
  kGiven,    ///< user_start and item_start.
};

struct FactorOptions : CommonOptions {
  int rank = 64;
  bool biases = true;
  std::optional<double> reg_user{};  ///< On the user factors; overrides reg.
  std::optional<double> reg_item{};
  std::optional<double> learning_rate{};
  std::optional<double> learning_rate_user{};  ///< Overrides learning_rate.
  std::optional<double> learning_rate_item{};
  Init init = Init::kNormal;
  std::vector<float> user_start;  ///< users x rank, row by row, in the order of Ratings::users.
  std::vector<float> item_start;
};

/// Stochastic gradient descent. Factor penalties are charged once a rating. Penalties and steps
/// apply to ratings scaled to unit spread, so they mean the same on any scale.
struct SgdOptions : FactorOptions {
  /// The matrix is cut into blocks x blocks tiles, which keeps up to `blocks` threads busy.
  std::optional<int> blocks{};
};

/// Full-batch descent on the observed cells. Factor penalties are charged once a row. Penalties
/// and steps are in the ratings' own units. Without a step, each row takes its best one.
struct GradientDescentOptions : FactorOptions {
  GradientDescentOptions() {
    rank = 16;
    epochs = 200;
  }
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

/// The same ratings and options give the same bits at any thread count, on one instruction set.
Model fit(const Ratings& train, const BaselineOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const SgdOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const GradientDescentOptions& options,
          const FitContext& context = {});

}  // namespace rankfold
