// Lists for a model's users: what Recommender does, for a call that has its threads already.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "rankfold/recommend.h"
#include "serve/search.h"
#include "support/team.h"

namespace rankfold {

/// One seeker's list from the catalogue of these ids. `base` is added to its scores.
std::vector<Listed> best_of(const Catalogue& catalogue, const IdMap& ids, const Seeker& seeker,
                            float base, std::int64_t n, const Filter& filter, const Team& team);

/// The same where scores are sparse: `list` comes with what some items have beyond their biases.
void best_of_sparse(const Catalogue& catalogue, const Eligible& eligible,
                    std::span<const Index> seen, float base, std::int64_t n,
                    std::vector<Listed>& list);

class Ranker {
 public:
  Ranker(const Model& model, const Team& team);

  const Model& model() const { return model_; }
  const Catalogue& by_score() const { return by_score_; }
  const Catalogue& by_popularity() const { return by_popularity_; }
  /// Roughly the number of simple operations in these users' lists.
  std::int64_t cost(std::int64_t users) const;

  using Visit = std::function<void(std::int64_t k, std::span<const Listed>)>;
  /// Calls visit(k, the list of users[k]) for each k, from any thread. Users may be kUnknown.
  /// First it calls prepare(the most items that a list can have).
  void for_each_list(std::span<const Index> users, std::int64_t n, const Filter& filter,
                     const Team& team, const std::function<void(std::int64_t)>& prepare,
                     const Visit& visit) const;

 private:
  Model model_;
  Catalogue by_score_;
  Catalogue by_popularity_;
};

RankingReport evaluate(const Ranker& ranker, const Ratings& test, const RankingTest& settings,
                       const Team& team);

}  // namespace rankfold
