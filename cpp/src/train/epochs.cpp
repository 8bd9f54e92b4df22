#include "train/epochs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "rankfold/errors.h"
#include "serve/predict.h"
#include "serve/ranker.h"
#include "support/require.h"

namespace rankfold {
namespace {

// Errors this many times those of both the start and a constant mean divergence.
constexpr double kDivergence = 10;

[[noreturn]] void diverged(int epoch, const Landmarks& landmarks) {
  throw DivergenceError(message("training diverged in epoch ", epoch, ": ", landmarks.remedy));
}

// Returns whether the results are all finite.
bool rescale(std::span<float> values, double scale, const Team& team) {
  const auto faults =
      team.parallel_sum(Cuts::every(kGrain, std::ssize(values)), [&](auto begin, auto end) {
        int count = 0;
        for (float& value : values.subspan(begin, end - begin)) {
          value *= static_cast<float>(scale);
          count += !std::isfinite(value);
        }
        return std::min(count, 1);
      });
  return faults == 0;
}

// Returns whether they are all finite.
bool take_parameters(const Trainer& trainer, double spread, Model& model, const Team& team) {
  trainer.export_to(model.users, model.items);
  return std::ranges::all_of(std::array{&model.users, &model.items}, [&](Side* side) {
    const std::span factors(side->factors.row(0), side->factors.row(side->factors.rows()));
    return rescale(side->biases, spread, team) && rescale(factors, std::sqrt(spread), team);
  });
}

// Records the model's score in `epoch`, and returns it with the sign that makes lower better.
double validation_error(const Model& model, const Ratings& validation, Epoch& epoch,
                        const Team& team) {
  if (model.predicts_ratings)
    return epoch.validation_rmse.emplace(evaluate(model, validation, team).rmse);
  return -epoch.validation_ndcg.emplace(
      evaluate(Ranker(model, team), validation, {}, team).scores[0].ndcg);
}

struct Best {
  int epoch;
  double error;
  Side users;
  Side items;
};

Model model_of_pairs(const Ratings& train, const Team& team) {
  Model model;
  model.user_ids = train.users;
  model.item_ids = train.items;
  const SparseMatrix& all = train.by_user;
  model.seen = {all.columns, all.offsets, Array<Index>(all.size()), {}, {}};
  team.parallel_for(Cuts::every(8 * kGrain, all.size()), [&](auto begin, auto end) {
    std::copy_n(&all.indices[begin], end - begin, &model.seen.indices[begin]);
  });
  model.counts_events = train.are_events;
  return model;
}

}  // namespace

Model rating_model(const Ratings& train, const Summary& summary, bool clip, const Team& team) {
  Model model = model_of_pairs(train, team);
  for (const RowTotal& item : summary.items)
    model.popularity.push_back(static_cast<float>(item.count));
  model.mean = static_cast<float>(summary.mean);
  model.offset = static_cast<float>(summary.offset);
  if (clip) {
    model.lowest = summary.lowest;
    model.highest = summary.highest;
  }
  return model;
}

Model event_model(const Ratings& train, const Summary& summary, const Team& team) {
  Model model = model_of_pairs(train, team);
  for (const RowTotal& item : summary.items)
    model.popularity.push_back(static_cast<float>(item.weight));
  model.predicts_ratings = false;
  return model;
}

Model run_epochs(Trainer& trainer, Model model, const Summary& summary, const EpochOptions& options,
                 const Landmarks& landmarks, const FitContext& context, const Team& team) {
  const double spread = model.predicts_ratings ? summary.spread : 1;
  const double unit =
      model.predicts_ratings ? spread * spread * summary.mean_weight : 1;  // Of the loss.
  const double least_change = options.tol ? *options.tol * static_cast<double>(model.seen.size())
                                          : landmarks.default_tol * unit * summary.count;
  const double most_errors = kDivergence * std::max(summary.count, trainer.starting_errors());

  std::optional<Best> best;
  int plateau_end = 0;
  double last_loss = std::numeric_limits<double>::infinity();
  for (int done = 0; done < options.epochs; ++done) {
    const Loss loss = trainer.run_epoch(done);
    Epoch epoch{done + 1, (loss.errors + loss.penalties) * unit};
    if (model.predicts_ratings) epoch.train_rmse = std::sqrt(loss.errors / summary.count) * spread;
    if (loss.errors > most_errors || !std::isfinite(epoch.loss)) diverged(epoch.number, landmarks);

    if (context.validation != nullptr) {
      if (!take_parameters(trainer, spread, model, team)) diverged(epoch.number, landmarks);
      const double error = validation_error(model, *context.validation, epoch, team);
      if (!best || error < best->error) {
        best = {epoch.number, error, std::exchange(model.users, {}),
                std::exchange(model.items, {})};
      }
    }
    model.history.push_back(epoch);
    if (context.on_epoch) context.on_epoch(epoch);

    const double change = std::abs(std::exchange(last_loss, epoch.loss) - epoch.loss);
    if (loss.errors > landmarks.plateau && epoch.number <= options.epochs / 4) {
      plateau_end = epoch.number;
      continue;
    }
    const bool is_idle =
        best && epoch.number - std::max(best->epoch, plateau_end) >= options.patience;
    if (change < least_change || is_idle) break;
  }

  if (best) {
    model.users = std::move(best->users);
    model.items = std::move(best->items);
  } else if (!take_parameters(trainer, spread, model, team)) {
    diverged(static_cast<int>(model.history.size()), landmarks);
  }
  return model;
}

}  // namespace rankfold
