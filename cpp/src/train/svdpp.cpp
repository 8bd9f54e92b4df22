// SVD++, in time linear in the ratings. SGD steps each user's whole vector, and its penalty draws
// that to the sum of the vectors of the user's items and features. Between epochs those are fitted
// to the users' vectors in turn.
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "content/traits.h"
#include "effects/bins.h"
#include "effects/drift.h"
#include "rankfold/train.h"
#include "solve/dense.h"
#include "train/sgd.h"

namespace rankfold {
namespace {

constexpr double kImplicitPenalty = 3;
// Users move with their priors, so that what many share grows faster than their own steps go.
constexpr float kMomentum = 0.85F;
// A category must have many users to earn a vector: most say little of taste.
constexpr float kFeatureScale = 0.28F;
constexpr double kTightening = 1.3;  // A user strays less from a prior of its own than from 0.
constexpr float kBinPenaltyAtStart = 50;
constexpr double kDriftPenalty = 15;
constexpr int kFirstSweeps = 3;
constexpr int kLearningSweeps = 10;  // With more, the bins' penalties sink into fitting noise.
constexpr int kTimePeriod = 3;       // In epochs.

SgdSetup tightened(SgdSetup setup) {
  if (!user_reg(setup.options)) setup.users.penalty.scale *= kTightening;
  return setup;
}

class Svdpp : public Sgd {
 public:
  Svdpp(const SgdSetup& setup, const SvdppOptions& options, const FeatureGroups& features)
      : Sgd(tightened(setup)),
        team_(setup.team),
        priors_(features, setup.start.users.factors, std::vector<float>(options.rank, 1),
                static_cast<float>(options.reg_implicit.value_or(kImplicitPenalty)), team_) {
    users().draw_to(priors_.means());
  }

  Loss run_epoch(int epoch) override {
    if (epoch > 0) {
      const Factors vectors = users().to_side().factors;
      const Factors before = priors_.means();
      team_.parallel_for(priors_.blocks(), [&](std::int64_t block) {
        priors_.sweep(static_cast<int>(block), vectors, {});
      });
      users().follow_priors(before, kMomentum);
    }
    return Sgd::run_epoch(epoch);
  }

 private:
  const Team& team_;
  Priors priors_;
};

/// Between epochs the time effects are fitted to the residuals, and SGD gets what they leave.
class TimeSvdpp final : public Svdpp {
 public:
  TimeSvdpp(const SgdSetup& setup, const Ratings& train, const TimeSvdppOptions& options,
            const FeatureGroups& features)
      : Svdpp(setup, options, features),
        setup_(setup),
        by_user_(train.by_user),
        drift_(train, options.rank, options.biases,
               static_cast<float>(options.reg_drift.value_or(kDriftPenalty)), setup.team),
        targets_(standard_ratings(by_user_, setup.summary)),
        weights_(standard_weights(by_user_, setup.summary)) {
    if (options.biases) bins_.emplace(train, kBinPenaltyAtStart, setup.team);
    weights_.resize(by_user_.size(), 1);
    fit_time_effects(kFirstSweeps);
  }

  Loss run_epoch(int epoch) override {
    if (epoch % kTimePeriod == kTimePeriod - 1) fit_time_effects(1);
    return Svdpp::run_epoch(epoch);
  }

  double share_left() const override { return share_left_; }

  void add_parts(Model& model) const override {
    if (bins_) {
      bins_->add_to(model);
    } else {
      model.time_effects = {
          {{}, Array<float>(by_user_.rows(), 0)}, {{}, Array<float>(by_user_.columns, 0)}, {}};
    }
    model.time_effects->drift = drift_.drift(model.fold_in.spread);
  }

 private:
  void fit_time_effects(int sweeps) {
    const auto item_side = std::make_shared<const Side>(items().to_side());
    const Array<float> scores =
        scores_at(by_user_, share(users().to_side()), share(item_side), setup_.team);
    Array<float>& residuals = targets_;
    std::ranges::transform(targets_, scores, residuals.begin(), std::minus());
    const double before = squared_errors(residuals, weights_, setup_.team);
    for (int sweep = 0; bins_ && sweep < sweeps; ++sweep)
      bins_->sweep(residuals, weights_, {.learns = ++sweeps_ <= kLearningSweeps});
    if (bins_) bins_->keep(true);
    drift_.sweep(item_side->factors, residuals, weights_);
    if (before > 0) share_left_ *= squared_errors(residuals, weights_, setup_.team) / before;
    std::ranges::transform(residuals, scores, targets_.begin(), std::plus());
    setup_.tiles.refill(by_user_, setup_.summary, targets_, setup_.team);
  }

  SgdSetup setup_;
  const SparseMatrix& by_user_;
  std::optional<TimeSolver> bins_;
  DriftSolver drift_;
  Array<float> targets_;
  Array<float> weights_;
  int sweeps_ = 0;
  double share_left_ = 1;
};

// make(setup, features) gives the trainer.
template <class Options>
Model fit_with(const Ratings& train, const Options& options, const FitContext& context,
               const auto& make) {
  validate(options);
  return Team::run(context, 2 * train.size() * (options.rank + 3), [&](const Team& team) {
    const Traits traits(train, Role::kUser, context.user_features, team);
    FeatureGroups features = traits.groups();
    for (SparseMatrix& group : features) {
      Array<float> values(group.values.begin(), group.values.end());
      for (float& value : values) value *= kFeatureScale;
      group.values = std::move(values);
    }
    for (SparseMatrix& group : activity_features(train.by_user))
      features.push_back(std::move(group));
    features.push_back(implicit_features(transpose(train.by_user, team).finish(), team));
    Model model = run_sgd(train, options, context, team, Cluster(),
                          [&](const SgdSetup& setup) { return make(setup, features); });
    model.options = without_start(options);
    return traits.added_to(std::move(model), options.biases);
  });
}

}  // namespace

Model fit(const Ratings& train, const SvdppOptions& options, const FitContext& context) {
  return fit_with(train, options, context,
                  [&](const SgdSetup& setup, const FeatureGroups& features) {
                    return std::make_unique<Svdpp>(setup, options, features);
                  });
}

Model fit(const Ratings& train, const TimeSvdppOptions& options, const FitContext& context) {
  return fit_with(
      train, options, context,
      [&](const SgdSetup& setup, const FeatureGroups& features) -> std::unique_ptr<Trainer> {
        if (train.times.empty()) return std::make_unique<Svdpp>(setup, options, features);
        return std::make_unique<TimeSvdpp>(setup, train, options, features);
      });
}

}  // namespace rankfold
