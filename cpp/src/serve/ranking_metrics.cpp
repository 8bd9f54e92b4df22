#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "data/encode_ids.h"
#include "serve/ranker.h"
#include "support/require.h"

namespace rankfold {
namespace {

constexpr auto kMeans = {&RankingScores::precision, &RankingScores::recall,
                         &RankingScores::ndcg,      &RankingScores::map,
                         &RankingScores::mrr,       &RankingScores::hit_rate};

/// The test users who have a relevant rating, and their relevant items, as positions in the model.
struct Targets {
  std::vector<Index> rows;  // In the test set.
  std::vector<Index> users;
  std::vector<std::int64_t> offsets{0};
  std::vector<Index> items;  // Rising for each user. Unknown ones count, but cannot be hit.
  std::int64_t cold = 0;

  Targets(const Model& model, const Ratings& test, std::optional<float> min_rating,
          const Team& team) {
    const Array<Index> user_of = translate(test.users, model.user_ids, team);
    const Array<Index> item_of = translate(test.items, model.item_ids, team);
    const SparseMatrix& matrix = test.by_user;
    for (Index row = 0; row < matrix.rows(); ++row) {
      if (row % 1024 == 0) team.poll();
      for (auto k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
        const Index item = item_of[matrix.indices[k]];
        cold += user_of[row] == kUnknown || item == kUnknown;
        if (min_rating ? matrix.values[k] >= *min_rating : matrix.values[k] > 0)
          items.push_back(item);
      }
      if (std::ssize(items) == offsets.back()) continue;
      const auto first = items.begin() + offsets.back();
      if (!std::is_sorted(first, items.end())) std::sort(first, items.end());
      rows.push_back(row);
      users.push_back(user_of[row]);
      offsets.push_back(std::ssize(items));
    }
  }

  std::span<const Index> of(std::int64_t k) const {
    return {items.data() + offsets[k], items.data() + offsets[k + 1]};
  }
};

/// The discounts of NDCG, added up: element n is the gain of n hits at the top of a list.
std::vector<double> ideal_gains(std::int64_t longest) {
  std::vector<double> gains{0};
  for (std::int64_t place = 1; place <= longest; ++place)
    gains.push_back(gains.back() + 1 / std::log2(place + 1));
  return gains;
}

RankingScores score_list(std::span<const Listed> list, std::span<const Index> relevant,
                         std::int64_t cutoff, const std::vector<double>& ideal) {
  RankingScores scores;
  double hits = 0;
  for (std::int64_t place = 1; place <= std::min(cutoff, std::ssize(list)); ++place) {
    if (!std::ranges::binary_search(relevant, list[place - 1].item)) continue;
    const double precision = ++hits / static_cast<double>(place);
    if (hits == 1) scores.mrr = precision;
    scores.map += precision;
    scores.ndcg += ideal[place] - ideal[place - 1];
  }
  const std::int64_t possible = std::min(cutoff, std::ssize(relevant));
  scores.precision = hits / static_cast<double>(cutoff);
  scores.recall = hits / static_cast<double>(relevant.size());
  scores.ndcg /= ideal[possible];
  scores.map /= static_cast<double>(possible);
  scores.hit_rate = hits > 0 ? 1 : 0;
  return scores;
}

}  // namespace

RankingReport evaluate(const Ranker& ranker, const Ratings& test, const RankingTest& settings,
                       const Team& team) {
  const std::vector<std::int64_t>& cutoffs = settings.cutoffs;
  require(!cutoffs.empty() && std::ranges::min(cutoffs) >= 1,
          "a ranking metric needs a k of at least 1");
  const Model& model = ranker.model();
  const Targets targets(model, test, settings.min_rating, team);
  require(!targets.users.empty(), "no held-out rating is relevant: none is ",
          settings.min_rating ? message("at least min_rating, ", *settings.min_rating) : "above 0");

  const std::int64_t n = std::ranges::max(cutoffs);
  const auto ideal =
      ideal_gains(std::min<std::int64_t>(n, std::max(model.item_ids.size(), test.items.size())));
  // Kept for each user, so that they are added in one order.
  std::vector<std::vector<RankingScores>> by_user(cutoffs.size(),
                                                  std::vector<RankingScores>(targets.users.size()));
  std::vector<Array<std::uint8_t>> listed(cutoffs.size(),
                                          Array<std::uint8_t>(model.item_ids.size(), 0));
  const auto score = [&](std::int64_t k, std::span<const Listed> list) {
    for (std::size_t c = 0; c < cutoffs.size(); ++c) {
      by_user[c][k] = score_list(list, targets.of(k), cutoffs[c], ideal);
      for (const Listed entry : list.first(std::min(cutoffs[c], std::ssize(list))))
        raise_flag(listed[c][entry.item]);
    }
  };
  ranker.for_each_list(targets.users, n, settings.filter, team, [](std::int64_t) {}, score);

  RankingReport report{std::vector<RankingScores>(cutoffs.size()), targets.rows, std::move(by_user),
                       targets.cold};
  for (std::size_t c = 0; c < cutoffs.size(); ++c) {
    RankingScores& mean = report.scores[c];
    for (const RankingScores& user : report.by_user[c]) {
      for (const auto metric : kMeans) mean.*metric += user.*metric;
    }
    for (const auto metric : kMeans) mean.*metric /= static_cast<double>(report.users.size());
    mean.coverage = static_cast<double>(std::ranges::count(listed[c], 1)) / model.item_ids.size();
  }
  return report;
}

}  // namespace rankfold
