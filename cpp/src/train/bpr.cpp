// Bayesian personalised ranking (Rendle et al. 2009): stochastic descent on -ln sigmoid of the
// margin by which a user's item outscores a random other. As in SGD, blocks of users meet arcs of
// items one diagonal at a time, so the result is the same whichever threads run the tasks.
#include <algorithm>
#include <cmath>

#include "kernels/kernels.h"
#include "rankfold/train.h"
#include "solve/side.h"
#include "train/epochs.h"
#include "train/events.h"
#include "train/ring.h"
#include "train/tiles.h"

namespace rankfold {
namespace {

constexpr std::int64_t kLeastArc = 32;  // A shorter one offers too few items to compare with.
constexpr std::int64_t kTriplesAtOnce = 1024;
constexpr float kLongestPairStep = 0.15F;  // Of a default rate, and of rate * weight.
constexpr double kDefaultPenalty = 0.016;
// Biases learn faster than factors, and overfit less. Their step and penalty are these shares.
constexpr float kBiasStep = 0.2F;
constexpr double kBiasPenalty = 0.4;

// More epochs take finer steps.
double default_rate(int epochs) {
  return std::min<double>(0.6 / std::sqrt(std::max(epochs, 1)), kLongestPairStep);
}

int choose_blocks(const Summary& summary, std::optional<int> asked) {
  const std::int64_t most = std::max<std::int64_t>(std::ssize(summary.items) / kLeastArc, 1);
  return static_cast<int>(
      std::min<std::int64_t>(asked.value_or(Tiles::default_blocks(summary)), most));
}

class Bpr final : public Trainer {
 public:
  Bpr(const Events& events, const BprOptions& options, const Team& team)
      : options_(options),
        team_(team),
        ring_(events, team),
        blocks_(choose_blocks(events.summary(), options.blocks)),
        user_blocks_(Cuts::balanced(ring_.by_user.offsets, blocks_)),
        first_rate_(options.learning_rate.value_or(default_rate(options.epochs))),
        penalty_(options.reg.value_or(kDefaultPenalty)),
        biases_(ring_.slots.size(), 0) {
    const auto draw = [scale = static_cast<float>(0.2 / std::sqrt(options.rank))](Random& stream) {
      return scale * stream.bell();
    };
    const Random random(options.seed);
    users_ = random_factors(ring_.by_user.rows(), options.rank, random.stream(0), team, draw);
    items_ = random_factors(ring_.by_user.columns, options.rank, random.stream(1), team, draw);
  }

  Loss run_epoch(int epoch) override {
    const double rate = first_rate_ * (1 - static_cast<double>(epoch) / options_.epochs);
    const kernels::PairwiseJob settings{
        .triples = nullptr,
        .count = 0,
        .users = users_.row(0),
        .items = items_.row(0),
        .biases = biases_.data(),
        .stride = users_.stride(),
        .rate = static_cast<float>(rate),
        .keep = static_cast<float>(1 / (1 + rate * penalty_)),
        .bias_keep = static_cast<float>(1 / (1 + rate * kBiasStep * penalty_ * kBiasPenalty)),
        .bias_share = options_.biases ? kBiasStep : 0,
    };

    Random random = Random(options_.seed).stream(2).stream(epoch);
    const Index origin = random.below(ring_.by_user.columns);
    double loss = 0;
    for (int turn = 0; turn < blocks_; ++turn) {
      loss += team_.parallel_sum(Cuts::every(1, blocks_), [&](auto user_block, auto /*end*/) {
        return run_tile(user_block, arc(origin, (user_block + turn) % blocks_), settings,
                        random.stream(turn).stream(user_block));
      });
    }
    return {loss};
  }

  void export_to(Side& users, Side& items) const override {
    users = {Array<float>(users_.rows(), 0), users_};
    items.biases.resize(items_.rows());
    items.factors =
        fill_factors(items_.rows(), items_.rank(), team_, [&](std::int64_t item, float* factors) {
          items.biases[item] = biases_[ring_.slots[item]];
          std::copy_n(items_.row(ring_.slots[item]), items_.rank(), factors);
        });
  }

  // A quadratic in place of the loss: events aim at a margin, and all cells, which stand for the
  // drawn items, at 0. docs/serving.md gives the constants.
  FoldInRule fold_in_rule() const override {
    const auto users = static_cast<double>(users_.rows());
    const auto items = static_cast<double>(items_.rows());
    return {.target = FoldInRule::Target::kMargin,
            .users = {4 * penalty_ * items},
            .items = {4 * penalty_ * users},
            .biases = options_.biases,
            .is_exact = false,
            .alpha = 0.3 * items};
  }

 private:
  Arc arc(Index origin, std::int64_t block) const {
    const std::int64_t size = items_.rows();
    const std::int64_t begin = size * block / blocks_;
    return {static_cast<Index>((origin + begin) % size),
            static_cast<Index>(size * (block + 1) / blocks_ - begin)};
  }

  double run_tile(std::int64_t user_block, Arc arc, kernels::PairwiseJob job, Random random) const {
    TripleSampler sampler(ring_, arc, std::max(kLongestPairStep / job.rate, 1.0F), random);
    double loss = 0;
    const std::int64_t end = user_blocks_.end(user_block);
    for (auto user = user_blocks_.begin(user_block); user < end; ++user) {
      sampler.draw(static_cast<Index>(user));
      if (sampler.size() < kTriplesAtOnce && user + 1 < end) continue;
      team_.poll();
      const auto triples = sampler.take();
      job.triples = triples.data();
      job.count = std::ssize(triples);
      loss += kernels::active().step_pairwise(job);
    }
    return loss;
  }

  const BprOptions& options_;
  const Team& team_;
  Ring ring_;
  int blocks_;
  Cuts user_blocks_;
  double first_rate_;
  double penalty_;
  Factors users_;
  Factors items_;  // By slot, as the biases are.
  Array<float> biases_;
};

}  // namespace

Model fit(const Ratings& train, const BprOptions& options, const FitContext& context) {
  validate(options);
  return Team::run(context, train.size() * (options.rank + 3), [&](const Team& team) {
    const Events events(train, team);
    Bpr trainer(events, options, team);
    return run_epochs(trainer, event_model(train, events.summary(), options), events.summary(),
                      options, {}, context, team);
  });
}

}  // namespace rankfold
