#include "train/epochs.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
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

// Returns whether they are all finite.
bool take_parameters(Trainer& trainer, double spread, double mean_weight, Model& model,
                     const Team& team) {
  Side users;
  Side items;
  trainer.gather();
  trainer.export_to(users, items);
  if (!rescale(users, spread, team) || !rescale(items, spread, team)) return false;
  model.users = share(std::move(users));
  model.items = share(std::move(items));
  model.fold_in = trainer.fold_in_rule();
  model.fold_in.spread = spread;
  model.fold_in.mean_weight = mean_weight;
  trainer.add_parts(model);
  return true;
}

// A score of one member's part of the validation set, and how much of it that is.
struct Scored {
  double score = 0;
  double count = 0;
};

Scored own_score(const Model& model, const Ratings& validation, const Team& team) {
  if (validation.size() == 0) return {};
  if (model.predicts_ratings)
    return {evaluate(model, validation, team).rmse, static_cast<double>(validation.size())};
  const RankingReport report = evaluate(Ranker(model, team), validation, {}, team);
  return {report.scores[0].ndcg, static_cast<double>(report.users.size())};
}

// (mean of score^power)^(1 / power)
double joint_score(const std::vector<Scored>& parts, double power) {
  double count = 0;
  for (const Scored& part : parts) count += part.count;
  require(count > 0, "the validation set has nothing to score");
  double mean = 0;
  for (const Scored& part : parts) mean += part.count / count * std::pow(part.score, power);
  return parts.size() == 1 ? parts[0].score : std::pow(mean, 1 / power);
}

// Records the model's score in `epoch`, and returns it with the sign that makes lower better.
double validation_error(const Model& model, const Ratings& validation, const Cluster& cluster,
                        Epoch& epoch, const Team& team) {
  const std::vector<Scored> parts = cluster.each(own_score(model, validation, team));
  return model.predicts_ratings ? epoch.validation_rmse.emplace(joint_score(parts, 2))
                                : -epoch.validation_ndcg.emplace(joint_score(parts, 1));
}

struct Best {
  int epoch;
  double error;
  Model model;
};

}  // namespace

Model run_epochs(Trainer& trainer, Model model, const Summary& summary, const EpochOptions& options,
                 const Landmarks& landmarks, const FitContext& context, const Team& team) {
  const double spread = model.predicts_ratings ? summary.spread : 1;
  const double unit =
      model.predicts_ratings ? spread * spread * summary.mean_weight : 1;  // Of the loss.
  const auto ratings = static_cast<double>(summary.cluster.total(model.ratings->size()));
  const double least_change =
      options.tol ? *options.tol * ratings : landmarks.default_tol * unit * summary.count;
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
      if (!take_parameters(trainer, spread, summary.mean_weight, model, team))
        diverged(epoch.number, landmarks);
      const double error =
          validation_error(model, *context.validation, summary.cluster, epoch, team);
      if (epoch.number >= landmarks.first_candidate && (!best || error < best->error))
        best = {epoch.number, error, model};
    }
    model.history.push_back(epoch);
    if (context.on_epoch) context.on_epoch(epoch);

    const double change = std::abs(std::exchange(last_loss, epoch.loss) - epoch.loss);
    if (loss.errors > landmarks.plateau * trainer.share_left() &&
        epoch.number <= options.epochs / 4) {
      plateau_end = epoch.number;
      continue;
    }
    const bool is_idle =
        best && epoch.number - std::max(best->epoch, plateau_end) >= options.patience;
    if (change < least_change || is_idle) break;
  }

  if (best) {
    best->model.history = std::move(model.history);
    return std::move(best->model);
  }
  if (!take_parameters(trainer, spread, summary.mean_weight, model, team)) {
    diverged(static_cast<int>(model.history.size()), landmarks);
  }
  return model;
}

}  // namespace rankfold
