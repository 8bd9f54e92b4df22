// Top-N lists, and how good they are.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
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
  Array<Index> items;  ///< Positions in Model::item_ids.
  Array<float> scores;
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
  std::int64_t users = 0;  ///< Those with a relevant test rating. The others are left out.
  std::int64_t cold = 0;   ///< Test ratings with an unknown user or item.
};

/// Holds a copy of a model's items, laid out for search. Make one and keep it: any number of
/// threads may use it at once. The model must outlive it, and not change.
class Recommender {
 public:
  explicit Recommender(const Model& model, const Execution& execution = {});
  explicit Recommender(const Model&&, const Execution& = {}) = delete;

  Lists recommend(std::int64_t user, const Query& query = {},
                  const Execution& execution = {}) const;
  Lists recommend(std::string_view user, const Query& query = {},
                  const Execution& execution = {}) const;
  /// A list for each of these users, or for all in the order of Model::user_ids.
  Lists recommend_all(const std::optional<IdColumn>& users = {}, const Query& query = {},
                      const Execution& execution = {}) const;

  /// Scores the lists that recommend() would give the users of `test`.
  RankingReport evaluate(const Ratings& test, const RankingTest& settings = {},
                         const Execution& execution = {}) const;

 private:
  std::shared_ptr<const class Ranker> ranker_;
};

}  // namespace rankfold
