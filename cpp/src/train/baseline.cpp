#include "rankfold/train.h"
#include "train/biases.h"
#include "train/epochs.h"

namespace rankfold {
namespace {

constexpr double kBaselineTol = 1e-5;

class Baseline final : public Trainer {
 public:
  Baseline(const Ratings& train, const Summary& summary, const BaselineOptions& options,
           const Team& team)
      : solver_(train.by_user, summary, options.reg_user_bias ? options.reg_user_bias : options.reg,
                options.reg_item_bias ? options.reg_item_bias : options.reg, team) {}

  Loss run_epoch(int /*epoch*/) override {
    solver_.sweep();
    return {solver_.squared_errors(), solver_.users().penalty * solver_.users().squares +
                                          solver_.items().penalty * solver_.items().squares};
  }

  void export_to(Side& users, Side& items) const override {
    users = without_factors(solver_.users().values);
    items = without_factors(solver_.items().values);
  }

  FoldInRule fold_in_rule() const override {
    return {.users = {.bias = solver_.users().penalty},
            .items = {.bias = solver_.items().penalty},
            .biases = true};
  }

 private:
  static Side without_factors(const std::vector<double>& biases) {
    return {Array<float>(biases.begin(), biases.end()), Factors(std::ssize(biases), 0)};
  }

  BiasSolver solver_;
};

}  // namespace

Model fit(const Ratings& train, const BaselineOptions& options, const FitContext& context) {
  validate(options);
  return Team::run(context, train.size(), [&](const Team& team) {
    const Summary summary(train.by_user, true, team);
    Baseline trainer(train, summary, options, team);
    return run_epochs(trainer, rating_model(train, summary, options, options.clip), summary,
                      options, {kBaselineTol}, context, team);
  });
}

Model biases_alone(const Ratings& train, bool clip, const Execution& execution) {
  constexpr double kAlpha = 10;
  BaselineOptions options;
  options.clip = clip;
  Model model = train.are_events ? fit(train, PopularOptions(), {execution})
                                 : fit(train, options, {execution});
  model.history.clear();
  if (train.are_events) {
    model.items.biases = Array<float>(train.items.size(), 0);
    model.fold_in.target = FoldInRule::Target::kLogCount;
    model.fold_in.alpha = kAlpha;
  }
  return model;
}

}  // namespace rankfold
