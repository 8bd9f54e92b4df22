// Biases for spans of time. Moods last minutes and tastes years, so the spans come in many widths,
// from the data's own range down, and the unit of time does not matter.
#pragma once

#include <span>
#include <vector>

#include "data/sparse.h"
#include "rankfold/model.h"
#include "solve/move.h"
#include "solve/side.h"
#include "support/team.h"

namespace rankfold {

/// From the time below which a hundredth of all lie, to that above which they do.
struct TimeRange {
  explicit TimeRange(std::span<const double> times);

  double first;
  double length;
};

/// The users' bins, or the items'. Entries are numbered as in Ratings::by_user.
class BinSolver {
 public:
  /// It chooses the widths.
  BinSolver(const Ratings& train, Role role, float penalty, const Team& team);
  /// The users', with the widths and penalties of a fit.
  BinSolver(const Ratings& train, const Timeline& fitted, const Team& team);

  /// Moves the biases, a width at a time, and takes their change out of the residuals.
  void sweep(std::span<float> residuals, std::span<const float> precisions, const Move& move);
  /// Adds the present biases to the mean that timeline() gives.
  void keep(bool restarts);

  struct Result {
    Timeline timeline;
    float variance;  // As in TimeEffects.
  };
  /// With biases times `spread`.
  Result timeline(double spread) const;

 private:
  struct Width {
    TimeBins bins;         // Without their values.
    Array<Index> lengths;  // Each bin is a run of order_.
    Array<float> biases;
    RunningMean mean;
    float penalty;
  };

  struct Totals {
    double squares = 0;
    double freedom = 0;  // The effective number of parameters.
    double doubt = 0;    // Summed over the entries.
  };

  /// Puts order_ in order, and returns the times in it.
  Array<double> sort_by(std::span<const double> times);
  Width cut(std::span<const double> sorted_times, TimeBins bins, float penalty) const;
  static Totals sweep_bins(Width& width, std::int64_t begin, std::int64_t end, float* residuals,
                           const float* precisions, const Move& move);

  const Team& team_;
  EntryOrder order_;  // Each row's entries, by time.
  Cuts cuts_;
  std::vector<Width> widths_;
};

/// Both sides'.
class TimeSolver {
 public:
  TimeSolver(const Ratings& train, float penalty, const Team& team)
      : users_(train, Role::kUser, penalty, team), items_(train, Role::kItem, penalty, team) {}

  void sweep(std::span<float> residuals, std::span<const float> precisions, const Move& move) {
    users_.sweep(residuals, precisions, move.stream(0));
    items_.sweep(residuals, precisions, move.stream(1));
  }

  void keep(bool restarts) {
    users_.keep(restarts);
    items_.keep(restarts);
  }

  /// Sets Model::time_effects, and moves the usual ones into the biases.
  void add_to(Model& model) const;

 private:
  BinSolver users_;
  BinSolver items_;
};

}  // namespace rankfold
