#include "rankfold/train.h"
#include "solve/side.h"
#include "train/events.h"
#include "train/fit.h"

namespace rankfold {

Model fit(const Ratings& train, const PopularOptions& options, const FitContext& context) {
  return Team::run(context, train.size(), [&](const Team& team) {
    const Events events(train, team);
    Model model = event_model(train, events.summary(), options);
    model.users = {Array<float>(train.users.size(), 0), {train.users.size(), 0}};
    model.items = {model.popularity, {train.items.size(), 0}};
    model.fold_in = {.target = FoldInRule::Target::kPopularity,
                     .mean_weight = events.summary().mean_weight};
    return model;
  });
}

}  // namespace rankfold
