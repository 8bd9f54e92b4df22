#include "train/epochs.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "rankfold/errors.h"
#include "serve/predict.h"
#include "support/require.h"

namespace rankfold {
namespace {

// Errors this many times those of both the start and a constant mean divergence.
constexpr double kDivergence = 10;

[[noreturn]] void diverged(int epoch) {
  throw DivergenceError(
      message("training diverged in epoch ", epoch, ": lower learning_rate, or leave it unset"));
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

Model snapshot(const Trainer& trainer, int epoch, const Ratings& train, const Summary& summary,
               bool clip, const Team& team) {
  Model model;
  model.user_ids = train.users;
  model.item_ids = train.items;
  model.mean = static_cast<float>(summary.mean);
  model.offset = static_cast<float>(summary.offset);
  if (clip) {
    model.lowest = summary.lowest;
    model.highest = summary.highest;
  }
  trainer.export_to(model.users, model.items);
  for (Side* side : {&model.users, &model.items}) {
    const std::span factors(side->factors.row(0), side->factors.row(side->factors.rows()));
    if (!rescale(side->biases, summary.spread, team) ||
        !rescale(factors, std::sqrt(summary.spread), team)) {
      diverged(epoch);
    }
  }
  return model;
}

}  // namespace

Model run_epochs(Trainer& trainer, const Ratings& train, const Summary& summary,
                 const CommonOptions& options, const Landmarks& landmarks,
                 const FitContext& context, const Team& team) {
  const double unit = summary.spread * summary.spread * summary.mean_weight;  // Of the loss.
  const double least_change = options.tol ? *options.tol * static_cast<double>(train.size())
                                          : landmarks.default_tol * unit * summary.count;
  const double most_errors = kDivergence * std::max(summary.count, trainer.starting_errors());

  std::vector<Epoch> history;
  std::optional<Model> best;
  Epoch best_epoch;
  int plateau_end = 0;
  double last_loss = std::numeric_limits<double>::infinity();
  for (int done = 0; done < options.epochs; ++done) {
    const Loss loss = trainer.run_epoch(done);
    Epoch epoch{done + 1, (loss.errors + loss.penalties) * unit,
                std::sqrt(loss.errors / summary.count) * summary.spread};
    if (loss.errors > most_errors || !std::isfinite(epoch.loss)) diverged(epoch.number);

    if (context.validation != nullptr) {
      Model model = snapshot(trainer, epoch.number, train, summary, options.clip, team);
      epoch.validation_rmse = evaluate(model, *context.validation, team).rmse;
      if (!best || epoch.validation_rmse < best_epoch.validation_rmse) {
        best = std::move(model);
        best_epoch = epoch;
      }
    }
    history.push_back(epoch);
    if (context.on_epoch) context.on_epoch(epoch);

    const double change = std::abs(std::exchange(last_loss, epoch.loss) - epoch.loss);
    if (loss.errors > landmarks.plateau && epoch.number <= options.epochs / 4) {
      plateau_end = epoch.number;
      continue;
    }
    const int idle_epochs = epoch.number - std::max(best_epoch.number, plateau_end);
    if (change < least_change || (best && idle_epochs >= options.patience)) break;
  }

  if (!best) {
    best = snapshot(trainer, static_cast<int>(history.size()), train, summary, options.clip, team);
  }
  best->history = std::move(history);
  return *std::move(best);
}

}  // namespace rankfold
