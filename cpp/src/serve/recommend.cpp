#include "rankfold/recommend.h"

#include <algorithm>
#include <numeric>

#include "serve/predict.h"
#include "serve/ranker.h"
#include "support/require.h"

namespace rankfold {
namespace {

Array<Index> positions_of(const std::optional<IdColumn>& users, const IdMap& known, Unknown unknown,
                          const Team& team) {
  Array<Index> positions(users ? length(*users) : known.size());
  if (!users) {
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  }
  known.find(*users, 0, positions);
  if (unknown == Unknown::kError && std::ranges::count(positions, kUnknown) > 0) {
    require_known(known, *users, "user", team);
  }
  return positions;
}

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

}  // namespace

Recommender::Recommender(const Model& model, const Execution& execution)
    : ranker_(Team::run(
          execution, model.items.factors.rows() * model.items.factors.rank(),
          [&](const Team& team) { return std::make_shared<const Ranker>(model, team); })) {}

Lists Recommender::recommend(std::int64_t user, const Query& query,
                             const Execution& execution) const {
  return recommend_all(std::span<const std::int64_t>(&user, 1), query, execution);
}

Lists Recommender::recommend(std::string_view user, const Query& query,
                             const Execution& execution) const {
  const std::int64_t offsets[] = {0, std::ssize(user)};
  return recommend_all(PackedText{offsets, user.data()}, query, execution);
}

Lists Recommender::recommend_all(const std::optional<IdColumn>& users, const Query& query,
                                 const Execution& execution) const {
  require(query.n >= 0, "n must be at least 0, not ", query.n);
  const IdMap& known = ranker_->model().user_ids;
  return Team::run(
      execution, ranker_->cost(users ? length(*users) : known.size()), [&](const Team& team) {
        const Array<Index> positions = positions_of(users, known, query.unknown, team);
        Lists lists;
        std::int64_t room = 0;
        const auto prepare = [&](std::int64_t longest) {
          room = longest;
          lists.offsets.assign(positions.size() + 1, 0);
          lists.items.resize(positions.size() * room);
          lists.scores.resize(positions.size() * room);
        };
        const auto write = [&](std::int64_t k, std::span<const Listed> list) {
          lists.offsets[k + 1] = std::ssize(list);
          std::ranges::transform(list, lists.items.begin() + k * room, &Listed::item);
          std::ranges::transform(list, lists.scores.begin() + k * room, &Listed::score);
        };
        ranker_->for_each_list(positions, query.n, query.filter, team, prepare, write);
        close_gaps(lists, room);
        return lists;
      });
}

RankingReport Recommender::evaluate(const Ratings& test, const RankingTest& settings,
                                    const Execution& execution) const {
  return Team::run(execution, ranker_->cost(test.users.size()), [&](const Team& team) {
    return rankfold::evaluate(*ranker_, test, settings, team);
  });
}

}  // namespace rankfold
