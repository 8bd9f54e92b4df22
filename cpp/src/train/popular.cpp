#include "rankfold/train.h"
#include "train/epochs.h"
#include "train/events.h"

namespace rankfold {

Model fit(const Ratings& train, const PopularOptions& /*options*/, const FitContext& context) {
  return Team::run(context, train.size(), [&](const Team& team) {
    Model model = event_model(train, Events(train, team).summary(), team);
    model.users = {Array<float>(train.users.size(), 0), Factors(train.users.size(), 0)};
    model.items = {model.popularity, Factors(train.items.size(), 0)};
    return model;
  });
}

}  // namespace rankfold
