// Stochastic gradient descent over a grid of tiles. Each tile on a diagonal is one task, and the
// diagonals run in turn, so the result is the same whichever threads run the tasks. In a cluster
// the users stay with their member, and the bands of items go once round the ring in each epoch.
#pragma once

#include <functional>
#include <memory>

#include "train/epochs.h"
#include "train/sgd_side.h"
#include "train/start.h"
#include "train/tiles.h"

namespace rankfold {

struct SgdSetup {
  const SgdOptions& options;
  const Summary& summary;
  const Start& start;
  Tiles& tiles;
  SgdSettings users;
  SgdSettings items;
  const Team& team;
};

class Sgd : public Trainer {
 public:
  explicit Sgd(const SgdSetup& setup);

  Loss run_epoch(int epoch) override;
  void gather() override;
  void export_to(Side& users, Side& items) const override;
  FoldInRule fold_in_rule() const override;

 protected:
  SgdSide& users() { return users_; }
  const SgdSide& items() const { return items_; }

 private:
  double run_band(int band, const Shuffle& diagonals);
  double run_tile(std::int64_t user_block, std::int64_t item_block);

  const Tiles& tiles_;
  const SgdOptions& options_;
  const Team& team_;
  const Cluster& cluster_;
  double first_errors_;  // Those of the biases alone.
  float greatest_rate_;
  SgdSide users_;
  SgdSide items_;
  float rate_ = 1;        // This epoch's step, as a share of the first's.
  double travelled_ = 0;  // The sum of those shares.
  float bias_rate_ = 0;
  float noise_share_ = 1;
};

/// Runs the trainer that `make` gives, as often as it takes to find a step that does not diverge.
Model run_sgd(const Ratings& train, const SgdOptions& options, const FitContext& context,
              const Team& team, const Cluster& cluster,
              const std::function<std::unique_ptr<Trainer>(const SgdSetup&)>& make);

}  // namespace rankfold
