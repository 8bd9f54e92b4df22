// Baseline's biases, and the nearest neighbours by what those leave.
#include "rankfold/train.h"
#include "serve/neighbours.h"
#include "train/fit.h"

namespace rankfold {
namespace {

Model fit_neighbours(const Ratings& train, const KnnOptions& options, bool of_users,
                     const FitContext& context) {
  Model model = biases_alone(train, options.clip, context);
  const Index rows = of_users ? train.users.size() : train.items.size();
  model.neighbourhood = {
      .of_users = of_users,
      .count = options.neighbours,
      .shrinkage = static_cast<float>(options.shrinkage.value_or(train.are_events ? 10 : 100)),
      .damping = static_cast<float>(options.damping),
      .nearest = SparseDraft{rows, Array<std::int64_t>(rows + std::size_t{1}, 0)}.finish(),
  };
  return Team::run(context, 64 * train.size(), [&](const Team& team) {
    index_neighbours(model, every_position(rows), team);
    return model;
  });
}

}  // namespace

Model fit(const Ratings& train, const UserKnnOptions& options, const FitContext& context) {
  validate(options);
  Model model = fit_neighbours(train, options, true, context);
  model.options = options;
  return model;
}

Model fit(const Ratings& train, const ItemKnnOptions& options, const FitContext& context) {
  validate(options);
  Model model = fit_neighbours(train, options, false, context);
  model.options = options;
  return model;
}

}  // namespace rankfold
