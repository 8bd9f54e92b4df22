// Top-N lists, the reasons for them, and how good they are.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "rankfold/array.h"
#include "rankfold/execution.h"
#include "rankfold/ids.h"
#include "rankfold/model.h"
#include "rankfold/ratings.h"

namespace rankfold {

/// Which items may be listed. The rules combine, and ids that the model lacks are passed over.
struct Filter {
  std::optional<IdColumn> among{};  ///< Only these.
  std::optional<IdColumn> exclude{};
  bool include_seen = false;  ///< Whether a user's own training items may be.
};

struct Query {
  std::int64_t n = 10;
  Filter filter{};
  /// The fallback ranks by Model::popularity, and gives that as the score.
  Unknown unknown = Unknown::kFallback;
};

/// List k is entries [offsets[k], offsets[k + 1]): min(n, eligible) items, the best first. Scores
/// are not clipped. Ties have one fixed order, so a short list is the start of a longer one.
struct Lists {
  Array<std::int64_t> offsets;
  Array<Index> items;  ///< Positions in Model::item_ids; from similar_users, in user_ids.
  Array<float> scores;
};

/// Someone who is not in the model. Repeated events add up; of repeated ratings the last counts.
struct Visitor {
  IdColumn items;
  std::span<const float> ratings{};  ///< As in Columns.
};

/// score = mean + user_bias + item_bias + the sum of the pulls + remainder
struct Explanation {
  struct Pull {
    Index item;  ///< One that the user has rated.
    float rating;
    float pull;
  };

  float score = 0;  ///< Not clipped.
  float mean = 0;
  float user_bias = 0;
  float item_bias = 0;
  std::vector<Pull> pulls{};  ///< The strongest first, whichever way it pulls.
  float remainder = 0;  ///< From how far the user's factors are from those that fold-in gives.
};

/// Each is over the first k items of the lists. All but coverage are means over users.
/// docs/evaluation.md has the formulas.
struct RankingScores {
  double precision = 0;
  double recall = 0;
  double ndcg = 0;
  double map = 0;
  double mrr = 0;
  double hit_rate = 0;
  double coverage = 0;
};

struct RankingTest {
  std::vector<std::int64_t> cutoffs{10};  ///< The values of k.
  std::optional<float> min_rating{};      ///< The least that is relevant. Unset: anything above 0.
  Filter filter{};
};

struct RankingReport {
  std::vector<RankingScores> scores;  ///< One for each cutoff.
  std::vector<Index> users;  ///< Those with a relevant rating, as positions in the test set's ids.
  std::vector<std::vector<RankingScores>> by_user;  ///< For each cutoff, and each of those users.
  std::int64_t cold = 0;                            ///< Test ratings with an unknown user or item.
};

/// A model, with its items laid out for search. Make one and keep it: it is cheap to copy, and any
/// number of threads may use it at once.
class Recommender {
 public:
  explicit Recommender(const Model& model, const Execution& execution = {});

  const Model& model() const;

  Lists recommend(Id user, const Query& query = {}, const Execution& execution = {}) const;
  /// A list for each of these users, or for all in the order of Model::user_ids.
  Lists recommend_all(const std::optional<IdColumn>& users = {}, const Query& query = {},
                      const Execution& execution = {}) const;

  /// Unknown items are passed over, or refused, by Query::unknown. With no others, the list is an
  /// unknown user's.
  Lists recommend_to_visitor(const Visitor& visitor, const Query& query = {},
                             const Execution& execution = {}) const;

  /// The others, by the cosine of their factors and this one's. It must be known. Only the query's
  /// n, among and exclude apply.
  Lists similar_items(Id item, const Query& query = {}, const Execution& execution = {}) const;
  Lists similar_users(Id user, const Query& query = {}, const Execution& execution = {}) const;

  /// Needs Model::ratings.
  Explanation explain(Id user, Id item, Unknown unknown = Unknown::kFallback,
                      const Execution& execution = {}) const;

  /// Scores the lists that recommend() would give the users of `test`.
  RankingReport evaluate(const Ratings& test, const RankingTest& settings = {},
                         const Execution& execution = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace rankfold
