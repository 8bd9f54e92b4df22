// Items are the directions of their content, and each user is solved against those.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "content/items.h"
#include "content/text_level.h"
#include "solve/dense.h"
#include "solve/fold_in.h"
#include "support/require.h"
#include "train/fit.h"
#include "train/with_content.h"

namespace rankfold {
namespace {

constexpr double kPinned = 1e9;  // A penalty that holds an item's factors at its prior.

// The one that best predicts a tenth of some users' ratings from the rest.
double best_profile_penalty(Model model, const Team& team) {
  constexpr std::int64_t kSample = 100'000;
  constexpr std::int64_t kLeastSample = 1000;
  constexpr int kEvery = 10;
  const SparseMatrix& all = model.ratings->by_user;
  if (all.size() < kLeastSample) return 2;
  std::vector<Index> users;
  for (std::int64_t user = 0; user < all.rows(); user += all.size() / kSample + 1)
    users.push_back(static_cast<Index>(user));
  const SparseMatrix sample = take_rows(all, users, team);
  SparseMatrix shown = sample;
  Array<float> weights(sample.size());
  std::vector<std::int64_t> held_out;
  for (std::int64_t k = 0, counted = 0; k < sample.size(); ++k) {
    const bool is_held = sample.weight(k) > 0 && ++counted % kEvery == 0;
    if (is_held) held_out.push_back(k);
    weights[k] = is_held ? 0 : sample.weight(k);
  }
  shown.weights = std::move(weights);

  std::pair best(std::numeric_limits<double>::infinity(), 0.0);
  for (const double penalty : {32.0, 16.0, 8.0, 4.0, 2.0, 1.0, 0.5}) {
    model.fold_in.users.least = penalty;
    const Array<float> scores = scores_at(
        sample, share(solve_rows(model, Role::kUser, users, shown, team)), model.items, team);
    double errors = 0;
    for (const std::int64_t k : held_out)
      errors += sample.weight(k) * std::pow(double{sample.values[k]} - model.offset - scores[k], 2);
    best = std::min(best, {errors, penalty});
  }
  return best.second;
}

}  // namespace

Model fit(const Ratings& train, const ContentBasedOptions& options, const FitContext& context) {
  validate(options);
  require(context.content != nullptr, "a content-based model needs item texts or vectors");
  const Content& content = *context.content;
  require_overlap(train, content, context);
  Model model = biases_alone(train, options.clip, context);
  model.options = options;

  return Team::run(context, cost_of(content) + 16 * train.size(), [&](const Team& team) {
    ContentLevel& level =
        model.content.emplace(text_level_of(content, options, options.seed, team));
    level.use = ContentLevel::Use::kDirection;
    const int rank = level.words ? options.text_rank : content.values.columns;
    const auto widened = [&](const Parameters& side) {
      return Parameters{side.biases, share(zeros(std::ssize(side.biases), rank)).factors};
    };
    model.users = widened(model.users);
    model.items = widened(model.items);

    model.fold_in.items.least = kPinned;
    model = add_items(model, content, team);
    // With events every item weighs in, and more of them need more penalty.
    double& penalty = model.fold_in.users.least;
    penalty = options.reg.value_or(4 + 0.3 * content.items.size() / rank);
    if (!options.reg && model.predicts_ratings) penalty = best_profile_penalty(model, team);
    model.users = share(solve_rows(model, Role::kUser, every_position(train.users.size()),
                                   model.ratings->by_user, team));
    return model;
  });
}

}  // namespace rankfold
