// The loop around every trainer: stopping, validation, history, divergence, and the way from
// standard units back to the ratings' own.
#pragma once

#include <limits>

#include "rankfold/train.h"
#include "solve/side.h"
#include "solve/summary.h"
#include "support/team.h"
#include "train/fit.h"

namespace rankfold {

class Trainer {
 public:
  virtual ~Trainer() = default;

  /// Runs one epoch, counted from 0.
  virtual Loss run_epoch(int epoch) = 0;
  /// In a cluster: fetches the rows that other members have changed, for export_to.
  virtual void gather() {}
  /// The present parameters, in standard units.
  virtual void export_to(Side& users, Side& items) const = 0;
  /// The problem that a row now solves, or comes close to. Its units are filled in later.
  virtual FoldInRule fold_in_rule() const = 0;
  /// Adds the optional parts, to a model that has its parameters in the ratings' own units.
  virtual void add_parts(Model& /*model*/) const {}
  /// The share of the errors that time effects have left. It lowers Landmarks::plateau.
  virtual double share_left() const { return 1; }
  /// The squared errors of the start, if they may be far above those of a constant.
  virtual double starting_errors() const { return 0; }
};

/// What a method knows about its own loss curve, in standard units.
struct Landmarks {
  double default_tol = 0;
  /// Small factors need some epochs to grow, during which the errors stay above this and hardly
  /// move. That is no reason to stop, for the first quarter of the epochs.
  double plateau = std::numeric_limits<double>::infinity();
  int first_candidate = 1;  // An earlier epoch is never the one that validation keeps.
  const char* remedy = "lower learning_rate, or leave it unset";  // For divergence.
};

/// Completes the model.
Model run_epochs(Trainer& trainer, Model model, const Summary& summary, const EpochOptions& options,
                 const Landmarks& landmarks, const FitContext& context, const Team& team);

}  // namespace rankfold
