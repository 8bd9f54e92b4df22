#include "rankfold/recommend.h"

#include <algorithm>
#include <numeric>

#include "serve/checks.h"
#include "serve/ranker.h"
#include "serve/similar.h"
#include "serve/visitor.h"
#include "support/lazy.h"

namespace rankfold {
namespace {

// Lists were written `room` apart, with their lengths in offsets[k + 1].
void close_gaps(Lists& lists, std::int64_t room) {
  std::partial_sum(lists.offsets.begin(), lists.offsets.end(), lists.offsets.begin());
  const auto close = [&](auto& column) {
    for (std::int64_t k = 0; k + 1 < std::ssize(lists.offsets); ++k) {
      const std::int64_t first = lists.offsets[k];
      if (first == k * room) continue;
      const auto from = column.begin() + k * room;
      std::copy(from, from + (lists.offsets[k + 1] - first), column.begin() + first);
    }
    column.resize(lists.offsets.back());
  };
  close(lists.items);
  close(lists.scores);
}

void write(std::span<const Listed> list, std::int64_t k, std::int64_t room, Lists& lists) {
  lists.offsets[k + 1] = std::ssize(list);
  std::ranges::transform(list, lists.items.begin() + k * room, &Listed::item);
  std::ranges::transform(list, lists.scores.begin() + k * room, &Listed::score);
}

Lists with_room(std::int64_t count, std::int64_t room) {
  return {Array<std::int64_t>(count + 1, 0), Array<Index>(count * room),
          Array<float>(count * room)};
}

Lists only(const std::vector<Listed>& list) {
  Lists lists = with_room(1, std::ssize(list));
  write(list, 0, 0, lists);
  return lists;
}

Lists lists_of(const Ranker& ranker, std::span<const Index> users, const Query& query,
               const Team& team) {
  Lists lists;
  std::int64_t room = 0;
  ranker.for_each_list(
      users, query.n, query.filter, team,
      [&](std::int64_t longest) { lists = with_room(std::ssize(users), room = longest); },
      [&](std::int64_t k, std::span<const Listed> list) { write(list, k, room, lists); });
  close_gaps(lists, room);
  return lists;
}

Lists nearest(const Lazy<Similarity>& similarity, const Model& model, Role role, Index row,
              const Query& query, const Execution& execution) {
  // Directions are all as long, so this search never stops early, and threads can share it.
  const Parameters& side = role == Role::kUser ? model.users : model.items;
  return Team::run(execution, std::ssize(side.factors.values()) / 8, [&](const Team& team) {
    return only(similarity.get(model, role, team).nearest(row, query, team));
  });
}

}  // namespace

struct Recommender::State {
  State(const Model& model, const Team& team) : ranker(model, team) {}

  const FoldIn& users_fold_in(const Team& team) const {
    return fold_in.get(ranker.model(), Role::kUser, team);
  }

  Ranker ranker;
  Lazy<FoldIn> fold_in;
  Lazy<Similarity> item_similarity;
  Lazy<Similarity> user_similarity;
};

Recommender::Recommender(const Model& model, const Execution& execution)
    : state_(Team::run(execution, std::ssize(model.items.factors.values()), [&](const Team& team) {
        return std::make_shared<const State>(model, team);
      })) {}

const Model& Recommender::model() const { return state_->ranker.model(); }

Lists Recommender::recommend(Id user, const Query& query, const Execution& execution) const {
  const Index position = position_of(user, model().user_ids, "user", query.unknown);
  return Team::run(execution, 0, [&](const Team& team) {
    return lists_of(state_->ranker, {&position, 1}, query, team);
  });
}

Lists Recommender::recommend_all(const std::optional<IdColumn>& users, const Query& query,
                                 const Execution& execution) const {
  const IdMap& known = model().user_ids;
  const std::int64_t cost = state_->ranker.cost(users ? length(*users) : known.size());
  return Team::run(execution, cost, [&](const Team& team) {
    const Array<Index> positions = users ? positions_of(*users, known, "user", query.unknown, team)
                                         : every_position(known.size());
    return lists_of(state_->ranker, positions, query, team);
  });
}

Lists Recommender::recommend_to_visitor(const Visitor& visitor, const Query& query,
                                        const Execution& execution) const {
  return Team::run(execution, 0, [&](const Team& team) {
    return only(
        list_for_visitor(state_->ranker, state_->users_fold_in(team), visitor, query, team));
  });
}

Lists Recommender::similar_items(Id item, const Query& query, const Execution& execution) const {
  const Index row = position_of(item, model().item_ids, "item", Unknown::kError);
  return nearest(state_->item_similarity, model(), Role::kItem, row, query, execution);
}

Lists Recommender::similar_users(Id user, const Query& query, const Execution& execution) const {
  const Index row = position_of(user, model().user_ids, "user", Unknown::kError);
  return nearest(state_->user_similarity, model(), Role::kUser, row, query, execution);
}

Explanation Recommender::explain(Id user, Id item, Unknown unknown,
                                 const Execution& execution) const {
  const Index row = position_of(user, model().user_ids, "user", unknown);
  const Index column = position_of(item, model().item_ids, "item", unknown);
  return Team::run(execution, 0, [&](const Team& team) {
    return rankfold::explain(model(), state_->users_fold_in(team), row, column, team);
  });
}

RankingReport Recommender::evaluate(const Ratings& test, const RankingTest& settings,
                                    const Execution& execution) const {
  return Team::run(execution, state_->ranker.cost(test.users.size()), [&](const Team& team) {
    return rankfold::evaluate(state_->ranker, test, settings, team);
  });
}

}  // namespace rankfold
