#include "serve/predict.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "data/encode_ids.h"
#include "kernels/kernels.h"
#include "rankfold/errors.h"
#include "serve/checks.h"
#include "serve/neighbours.h"
#include "serve/spread.h"
#include "serve/timing.h"
#include "solve/levels.h"
#include "support/require.h"
#include "support/team.h"

namespace rankfold {
namespace {

constexpr std::int64_t kPairsAtOnce = 1 << 12;
constexpr std::int64_t kPairCost = 16;

/// Pairs as positions in the model.
struct Batch {
  std::int64_t size;
  const double* times;  // Null: not known.
  std::array<Index, kPairsAtOnce> users;
  std::array<Index, kPairsAtOnce> items;

  Batch(std::int64_t begin, std::int64_t end, std::span<const double> all_times)
      : size(end - begin), times(all_times.empty() ? nullptr : &all_times[begin]) {}
  bool is_cold(std::int64_t k) const { return users[k] == kUnknown || items[k] == kUnknown; }
};

using Floats = std::array<float, kPairsAtOnce>;

kernels::Rows rows_of(const Parameters& side) { return {side.factors.row(0), side.biases.data()}; }

// Sets the scores, and for a model with time effects, their variances.
void score_batch(const Model& model, const Batch& batch, float* scores, Floats& variances) {
  kernels::active().score(rows_of(model.users), rows_of(model.items), model.users.factors.stride(),
                          batch.users.data(), batch.items.data(), batch.size, scores);
  for (std::int64_t k = 0; k < batch.size; ++k) {
    if (model.neighbourhood && !batch.is_cold(k))
      scores[k] += model.neighbourhood->index->pull(batch.users[k], batch.items[k]);
    scores[k] = batch.is_cold(k) ? model.mean + bias_or_zero(model.users, batch.users[k]) +
                                       bias_or_zero(model.items, batch.items[k])
                                 : model.offset + scores[k];
  }
  if (!model.time_effects) return;
  const std::vector<TimeGain> gains =
      time_gains(model, std::span(batch.users).first(batch.size),
                 std::span(batch.items).first(batch.size), batch.times);
  for (std::int64_t k = 0; k < batch.size; ++k) {
    scores[k] += gains[k].score;
    variances[k] = gains[k].variance;
  }
}

void to_predictions(const Model& model, const Batch& batch, float* scores) {
  if (model.ordinal) {
    Floats ratings{};
    std::copy_n(scores, batch.size, ratings.begin());
    expect_ratings(model, std::span(batch.users).first(batch.size), batch.items, ratings.data());
    for (std::int64_t k = 0; k < batch.size; ++k)
      scores[k] =
          batch.users[k] == kUnknown && batch.items[k] == kUnknown ? model.mean : ratings[k];
  }
  for (std::int64_t k = 0; k < batch.size; ++k)
    scores[k] = std::clamp(scores[k], model.lowest, model.highest);
}

void predict_batch(const Model& model, const Batch& batch, float* out) {
  Floats unused;
  score_batch(model, batch, out, unused);
  to_predictions(model, batch, out);
}

// An interval always holds its prediction.
void bound_batch(const Model& model, const Batch& batch, double deviations, float* lows,
                 float* highs) {
  Floats scores;
  Floats variances{};
  score_batch(model, batch, scores.data(), variances);
  Floats predictions = scores;
  to_predictions(model, batch, predictions.data());
  const auto rating_of = [&](double score) {
    const auto rating = static_cast<float>(score);
    return std::clamp(model.ordinal ? rating_at(*model.ordinal, rating) : rating, model.lowest,
                      model.highest);
  };
  for (std::int64_t k = 0; k < batch.size; ++k) {
    const double reach =
        deviations * deviation_of(model, batch.users[k], batch.items[k], variances[k]);
    lows[k] = std::min(rating_of(scores[k] - reach), predictions[k]);
    highs[k] = std::max(rating_of(scores[k] + reach), predictions[k]);
  }
}

/// Columns of ids, as positions in a model.
class Listing {
 public:
  Listing(const Model& model, const Pairs& pairs, Unknown unknown, const Team& team)
      : model_(model), pairs_(pairs) {
    const std::int64_t size = length(pairs.users);
    require(size == length(pairs.items), "there are ", size, " users but ", length(pairs.items),
            " items");
    require(pairs.times.empty() || std::ssize(pairs.times) == size, "there are ", size,
            " users but ", pairs.times.size(), " times");
    const auto endless =
        std::ranges::find_if(pairs.times, [](double time) { return std::isinf(time); });
    if (endless != pairs.times.end())
      throw CellError(endless - pairs.times.begin(), "time", "a time must be finite");
    if (unknown != Unknown::kError) return;
    require_known(model.user_ids, pairs.users, "user", team);
    require_known(model.item_ids, pairs.items, "item", team);
  }

  Batch batch(std::int64_t begin, std::int64_t end) const {
    Batch batch(begin, end, pairs_.times);
    model_.user_ids.find(pairs_.users, begin, std::span(batch.users).first(batch.size));
    model_.item_ids.find(pairs_.items, begin, std::span(batch.items).first(batch.size));
    return batch;
  }

 private:
  const Model& model_;
  const Pairs& pairs_;
};

/// The entries of a Ratings, as positions in a model.
class Entries {
 public:
  Entries(const Model& model, const Ratings& ratings, Unknown unknown, const Team& team)
      : matrix_(ratings.by_user),
        times_(ratings.times),
        users_(translate(ratings.users, model.user_ids, team)),
        items_(translate(ratings.items, model.item_ids, team)) {
    if (unknown != Unknown::kError) return;
    require_known(model.user_ids, ratings.users, "user", team);
    require_known(model.item_ids, ratings.items, "item", team);
  }

  Batch batch(std::int64_t begin, std::int64_t end) const {
    Batch batch(begin, end, times_);
    auto row = std::ranges::upper_bound(matrix_.offsets, begin) - matrix_.offsets.begin() - 1;
    for (std::int64_t k = begin; k < end; ++k) {
      while (k == matrix_.offsets[row + 1]) ++row;
      batch.users[k - begin] = users_[row];
      batch.items[k - begin] = items_[matrix_.indices[k]];
    }
    return batch;
  }

 private:
  const SparseMatrix& matrix_;
  std::span<const double> times_;
  Array<Index> users_;
  Array<Index> items_;
};

struct ErrorTotals {
  double squared = 0;
  double absolute = 0;
  std::int64_t cold = 0;

  void operator+=(const ErrorTotals& other) {
    squared += other.squared;
    absolute += other.absolute;
    cold += other.cold;
  }
};

template <class Source>
Array<float> predict_from(const Model& model, const auto& pairs, std::int64_t size, Unknown unknown,
                          const Execution& execution) {
  return Team::run(execution, kPairCost * size, [&](const Team& team) {
    const Source source(model, pairs, unknown, team);
    Array<float> out(size);
    team.parallel_for(Cuts::every(kPairsAtOnce, size), [&](auto begin, auto end) {
      predict_batch(model, source.batch(begin, end), &out[begin]);
    });
    return out;
  });
}

template <class Source>
Intervals intervals_from(const Model& model, const auto& pairs, std::int64_t size, double level,
                         Unknown unknown, const Execution& execution) {
  require(model.uncertainty.has_value(), "only the Bayesian model gives intervals");
  require(level > 0 && level < 1, "level must be between 0 and 1, not ", level);
  const double deviations = half_width(level);
  return Team::run(execution, kPairCost * size, [&](const Team& team) {
    const Source source(model, pairs, unknown, team);
    Intervals out{Array<float>(size), Array<float>(size)};
    team.parallel_for(Cuts::every(kPairsAtOnce, size), [&](auto begin, auto end) {
      bound_batch(model, source.batch(begin, end), deviations, &out.lows[begin], &out.highs[begin]);
    });
    return out;
  });
}

}  // namespace

Array<float> predict(const Model& model, const Pairs& pairs, Unknown unknown,
                     const Execution& execution) {
  return predict_from<Listing>(model, pairs, length(pairs.users), unknown, execution);
}

Array<float> predict(const Model& model, const IdColumn& users, const IdColumn& items,
                     Unknown unknown, const Execution& execution) {
  return predict(model, Pairs{users, items}, unknown, execution);
}

Array<float> predict(const Model& model, const Ratings& pairs, Unknown unknown,
                     const Execution& execution) {
  return predict_from<Entries>(model, pairs, pairs.size(), unknown, execution);
}

Intervals predict_interval(const Model& model, const Pairs& pairs, double level, Unknown unknown,
                           const Execution& execution) {
  return intervals_from<Listing>(model, pairs, length(pairs.users), level, unknown, execution);
}

Intervals predict_interval(const Model& model, const Ratings& pairs, double level, Unknown unknown,
                           const Execution& execution) {
  return intervals_from<Entries>(model, pairs, pairs.size(), level, unknown, execution);
}

void check_errors_apply(const Model& model, const Ratings& test) {
  require(test.size() > 0, "there are no test ratings");
  require(model.predicts_ratings,
          "rmse and mae do not apply to a model of events, whose scores only rank: ",
          "use a ranking metric, such as ndcg@10");
  require(model.counts_events || !test.are_events,
          "rmse and mae need ratings, but the test set has no rating column");
}

Scores evaluate(const Model& model, const Ratings& test, const Team& team) {
  check_errors_apply(model, test);
  const Entries entries(model, test, Unknown::kFallback, team);
  const auto totals =
      team.parallel_sum(Cuts::every(kPairsAtOnce, test.size()), [&](auto begin, auto end) {
        const Batch batch = entries.batch(begin, end);
        Floats predictions;
        predict_batch(model, batch, predictions.data());
        ErrorTotals part;
        for (std::int64_t k = 0; k < batch.size; ++k) {
          const double error = static_cast<double>(test.by_user.values[begin + k]) - predictions[k];
          part += {error * error, std::abs(error), batch.is_cold(k)};
        }
        return part;
      });
  const auto count = static_cast<double>(test.size());
  return {std::sqrt(totals.squared / count), totals.absolute / count, test.size(), totals.cold};
}

Scores evaluate(const Model& model, const Ratings& test, const Execution& execution) {
  return Team::run(execution, kPairCost * test.size(),
                   [&](const Team& team) { return evaluate(model, test, team); });
}

}  // namespace rankfold
