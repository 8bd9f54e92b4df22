// The trainers' options. One that is left unset is chosen from the training ratings.
// docs/models.md gives the objectives, the units and the formulas of the defaults.
// Model files hold these names, and the numbers of these enums' values.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

namespace rankfold {

inline constexpr int kMaxRank = 4096;
inline constexpr int kMaxSampledRank = 256;
inline constexpr int kMaxLevels = 256;
inline constexpr int kMaxBlocks = 256;
inline constexpr int kMaxSteps = 100;

struct CommonOptions {
  std::uint64_t seed = 0;
};

/// Each item's number of users.
struct PopularOptions : CommonOptions {
  static constexpr std::string_view kName = "popular";
};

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
struct BaselineOptions : RatingOptions {
  static constexpr std::string_view kName = "baseline";
};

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
  std::optional<double> reg_scale{};  ///< Multiplies factor penalties that are left unset.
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
  static constexpr std::string_view kName = "sgd";

  /// The matrix is cut into blocks x blocks tiles, which keeps up to `blocks` threads busy.
  std::optional<int> blocks{};
};

/// SGD in which a user's factors are drawn, not to 0, but to the sum of a vector for each item that
/// the user has rated and for each of the user's features (Koren 2008).
struct SvdppOptions : SgdOptions {
  static constexpr std::string_view kName = "svdpp";

  std::optional<double> reg_implicit{};  ///< On those vectors, relative to the users' penalty.
};

/// SVD++ with biases that change over time, and users' factors that drift (Koren 2009).
struct TimeSvdppOptions : SvdppOptions {
  static constexpr std::string_view kName = "time-svdpp";

  std::optional<double> reg_drift{};  ///< Charged once a user.
};

/// How a rating comes from its score.
enum class Likelihood : std::uint8_t {
  kAuto,     ///< kOrdinal if there are few levels, and the lowest or highest has a third of all.
  kNormal,   ///< It is the score plus noise.
  kOrdinal,  ///< It is the level that the score plus noise falls in.
};

/// Gibbs sampling, which learns every penalty and the noise. An epoch is one sweep.
struct BayesianOptions : CommonOptions {
  static constexpr std::string_view kName = "bayesian";

  int rank = 30;  ///< Of one sample. With its bias and a rating, 30 fills whole vectors.
  std::optional<int> kept_rank{};  ///< Of the model, which is the samples' mean.
  int epochs = 120;
  std::optional<int> burn_in{};  ///< The sweeps that are left out of the mean.
  int patience = 40;
  Likelihood likelihood = Likelihood::kAuto;
  bool implicit = true;      ///< Whether who rated what is a feature, on both sides.
  bool time_effects = true;  ///< If the ratings have times.
  bool clip = true;
};

/// Full-batch descent on the observed cells. Factor penalties are charged once a row. Penalties
/// and steps are in the ratings' own units. Without a step, each row takes its best one.
struct GradientDescentOptions : DescentOptions {
  static constexpr std::string_view kName = "gradient-descent";

  GradientDescentOptions() {
    rank = 16;
    epochs = 200;
  }
};

/// How alternating least squares solves for a row.
enum class Solver : std::uint8_t {
  kConjugateGradient,  ///< `steps` steps from the row's last solution.
  kExact,              ///< To within rounding: by more steps, or by Cholesky.
};

/// Alternating least squares on ratings. The objective and its units are gradient descent's.
struct AlsOptions : FactorOptions {
  static constexpr std::string_view kName = "als";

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
  static constexpr std::string_view kName = "implicit-als";

  ImplicitAlsOptions() { epochs = 15; }

  int rank = 64;
  std::optional<double> reg_scale{};  ///< Multiplies the penalty, if that is left unset.
  std::optional<double> alpha{};
  Confidence confidence = Confidence::kLog;
  Solver solver = Solver::kConjugateGradient;
  int steps = 2;
};

/// Bayesian personalised ranking. An epoch compares each event with one item that its user lacks,
/// and the penalty is charged once a comparison.
struct BprOptions : EpochOptions {
  static constexpr std::string_view kName = "bpr";

  BprOptions() {
    epochs = 100;
    patience = 100;  // Much of the gain comes late, once the rate has fallen.
  }

  int rank = 64;
  bool biases = true;  ///< For the items.
  std::optional<double> learning_rate{};
  std::optional<int> blocks{};  ///< As in SgdOptions, but at most one for 32 items.
};

// The models below read the items' content, or compare rows of ratings. The last three learn from
// events if Ratings::are_events.

/// Weighted textual matrix factorization, of TF-IDF rows of length 1.
struct WtmfOptions : CommonOptions {
  static constexpr std::string_view kName = "wtmf";

  int rank = 100;
  int epochs = 8;
  double reg = 0.2;
  std::optional<double> missing_weight{};  ///< Of a word that a text lacks; its own weigh 1.
  int max_words = 100'000;                 ///< Those that are in the most texts.
};

/// WtmfOptions, as part of another model's.
struct TextOptions {
  int text_rank = WtmfOptions().rank;
  int text_epochs = WtmfOptions().epochs;
  double text_reg = WtmfOptions().reg;
  std::optional<double> missing_weight{};
  int max_words = WtmfOptions().max_words;
};

enum class TwoLevelMethod : std::uint8_t {
  kRidge,       ///< SGD, and a regression from the content to the items' factors and biases.
  kNeighbours,  ///< WTMF, and ALS with each item's factors tied to its nearest items' by `alpha`.
};

/// Penalties and starts are those of SGD or of ALS, by the method.
struct TwoLevelOptions : FactorOptions, TextOptions {
  static constexpr std::string_view kName = "two-level";

  TwoLevelMethod method = TwoLevelMethod::kRidge;
  int neighbours = 60;
  double alpha = 0.3;
};

/// An item's factors are the direction of its content, and a user's are fitted to those.
struct ContentBasedOptions : CommonOptions, TextOptions {
  static constexpr std::string_view kName = "content-based";

  std::optional<double> reg{};  ///< On a user's factors.
  bool clip = true;
};

struct KnnOptions : CommonOptions {
  int neighbours = 100;
  std::optional<double> shrinkage{};  ///< How many ratings in common halve a similarity.
  double damping = 0.4;  ///< The similarity of an imagined neighbour who agrees with the biases.
  bool clip = true;
};

struct UserKnnOptions : KnnOptions {
  static constexpr std::string_view kName = "user-knn";
};

struct ItemKnnOptions : KnnOptions {
  static constexpr std::string_view kName = "item-knn";
};

using AnyOptions =
    std::variant<BaselineOptions, SgdOptions, GradientDescentOptions, AlsOptions, PopularOptions,
                 ImplicitAlsOptions, BprOptions, WtmfOptions, TwoLevelOptions, ContentBasedOptions,
                 UserKnnOptions, ItemKnnOptions, SvdppOptions, TimeSvdppOptions, BayesianOptions>;

/// The default options of the model whose kName this is, if there is one.
std::optional<AnyOptions> options_named(std::string_view name);
std::string_view name_of(const AnyOptions& options);

/// Throws std::invalid_argument, naming the option, if one is out of range. fit() calls it.
void validate(const AnyOptions& options);

/// Calls visit(name, value) for each option of one of these structs, except a given start.
template <class Options, class Visit>
void for_each_option(Options& options, const Visit& visit) {
#define RANKFOLD_OPTION(name) \
  if constexpr (requires { options.name; }) visit(#name, options.name)
  RANKFOLD_OPTION(seed);
  RANKFOLD_OPTION(epochs);
  RANKFOLD_OPTION(tol);
  RANKFOLD_OPTION(patience);
  RANKFOLD_OPTION(reg);
  RANKFOLD_OPTION(reg_user_bias);
  RANKFOLD_OPTION(reg_item_bias);
  RANKFOLD_OPTION(clip);
  RANKFOLD_OPTION(rank);
  RANKFOLD_OPTION(biases);
  RANKFOLD_OPTION(reg_user);
  RANKFOLD_OPTION(reg_item);
  RANKFOLD_OPTION(reg_scale);
  RANKFOLD_OPTION(init);
  RANKFOLD_OPTION(learning_rate);
  RANKFOLD_OPTION(learning_rate_user);
  RANKFOLD_OPTION(learning_rate_item);
  RANKFOLD_OPTION(blocks);
  RANKFOLD_OPTION(solver);
  RANKFOLD_OPTION(steps);
  RANKFOLD_OPTION(nonnegative);
  RANKFOLD_OPTION(alpha);
  RANKFOLD_OPTION(confidence);
  RANKFOLD_OPTION(method);
  RANKFOLD_OPTION(neighbours);
  RANKFOLD_OPTION(text_rank);
  RANKFOLD_OPTION(text_epochs);
  RANKFOLD_OPTION(text_reg);
  RANKFOLD_OPTION(missing_weight);
  RANKFOLD_OPTION(max_words);
  RANKFOLD_OPTION(shrinkage);
  RANKFOLD_OPTION(damping);
  RANKFOLD_OPTION(reg_implicit);
  RANKFOLD_OPTION(reg_drift);
  RANKFOLD_OPTION(kept_rank);
  RANKFOLD_OPTION(burn_in);
  RANKFOLD_OPTION(likelihood);
  RANKFOLD_OPTION(implicit);
  RANKFOLD_OPTION(time_effects);
#undef RANKFOLD_OPTION
}

}  // namespace rankfold
