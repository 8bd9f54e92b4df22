#include "serve/predict.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "data/encode_ids.h"
#include "kernels/kernels.h"
#include "serve/checks.h"
#include "serve/neighbours.h"
#include "support/require.h"
#include "support/team.h"

namespace rankfold {
namespace {

constexpr std::int64_t kBatch = 1 << 12;
constexpr std::int64_t kPairCost = 16;

/// Pairs as positions in the model.
struct Batch {
  std::int64_t size;
  std::array<Index, kBatch> users;
  std::array<Index, kBatch> items;

  explicit Batch(std::int64_t pairs) : size(pairs) {}
  bool is_cold(std::int64_t k) const { return users[k] == kUnknown || items[k] == kUnknown; }
};

kernels::Rows rows_of(const Parameters& side) { return {side.factors.row(0), side.biases.data()}; }

void predict_batch(const Model& model, const Batch& batch, float* out) {
  kernels::active().score(rows_of(model.users), rows_of(model.items), model.users.factors.stride(),
                          batch.users.data(), batch.items.data(), batch.size, out);
  for (std::int64_t k = 0; k < batch.size; ++k) {
    if (model.neighbourhood && !batch.is_cold(k))
      out[k] += model.neighbourhood->index->pull(batch.users[k], batch.items[k]);
    const float score = batch.is_cold(k) ? model.mean + bias_or_zero(model.users, batch.users[k]) +
                                               bias_or_zero(model.items, batch.items[k])
                                         : model.offset + out[k];
    out[k] = std::clamp(score, model.lowest, model.highest);
  }
}

/// The entries of a Ratings, as positions in a model.
class Entries {
 public:
  Entries(const Model& model, const Ratings& ratings, const Team& team)
      : matrix_(ratings.by_user),
        users_(translate(ratings.users, model.user_ids, team)),
        items_(translate(ratings.items, model.item_ids, team)) {}

  Batch batch(std::int64_t begin, std::int64_t end) const {
    Batch batch(end - begin);
    auto row = std::ranges::upper_bound(matrix_.offsets, begin) - matrix_.offsets.begin() - 1;
    for (std::int64_t k = begin; k < end; ++k) {
      row += k == matrix_.offsets[row + 1];  // No row is empty.
      batch.users[k - begin] = users_[row];
      batch.items[k - begin] = items_[matrix_.indices[k]];
    }
    return batch;
  }

 private:
  const SparseMatrix& matrix_;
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

}  // namespace

Array<float> predict(const Model& model, const IdColumn& users, const IdColumn& items,
                     Unknown unknown, const Execution& execution) {
  return Team::run(execution, kPairCost * length(users), [&](const Team& team) {
    require(length(users) == length(items), "there are ", length(users), " users but ",
            length(items), " items");
    if (unknown == Unknown::kError) {
      require_known(model.user_ids, users, "user", team);
      require_known(model.item_ids, items, "item", team);
    }
    Array<float> out(length(users));
    team.parallel_for(Cuts::every(kBatch, std::ssize(out)), [&](auto begin, auto end) {
      Batch batch(end - begin);
      model.user_ids.find(users, begin, std::span(batch.users).first(batch.size));
      model.item_ids.find(items, begin, std::span(batch.items).first(batch.size));
      predict_batch(model, batch, &out[begin]);
    });
    return out;
  });
}

Array<float> predict(const Model& model, const Ratings& pairs, Unknown unknown,
                     const Execution& execution) {
  return Team::run(execution, kPairCost * pairs.size(), [&](const Team& team) {
    if (unknown == Unknown::kError) {
      require_known(model.user_ids, pairs.users, "user", team);
      require_known(model.item_ids, pairs.items, "item", team);
    }
    const Entries entries(model, pairs, team);
    Array<float> out(pairs.size());
    team.parallel_for(Cuts::every(kBatch, pairs.size()), [&](auto begin, auto end) {
      predict_batch(model, entries.batch(begin, end), &out[begin]);
    });
    return out;
  });
}

Scores evaluate(const Model& model, const Ratings& test, const Team& team) {
  require(test.size() > 0, "there are no test ratings");
  require(model.predicts_ratings,
          "rmse and mae do not apply to a model of events, whose scores only rank: ",
          "use a ranking metric, such as ndcg@10");
  require(model.counts_events || !test.are_events,
          "rmse and mae need ratings, but the test set has no rating column");
  const Entries entries(model, test, team);
  const auto totals =
      team.parallel_sum(Cuts::every(kBatch, test.size()), [&](auto begin, auto end) {
        const Batch batch = entries.batch(begin, end);
        std::array<float, kBatch> predictions;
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
