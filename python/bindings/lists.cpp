#include <string>

#include "convert.h"

namespace rankfold::python {
namespace {

/// Among, exclude and include_seen.
using Rules = std::tuple<std::optional<Ids>, std::optional<Ids>, bool>;

std::optional<IdColumn> borrow_if_any(const std::optional<Ids>& ids) {
  return ids ? std::optional(borrow(*ids)) : std::nullopt;
}

Filter filter_of(const Rules& rules) {
  const auto& [among, exclude, include_seen] = rules;
  return {borrow_if_any(among), borrow_if_any(exclude), include_seen};
}

auto recommend_one(const Recommender& recommender,
                   const std::variant<std::int64_t, std::string>& user, std::int64_t n,
                   const Rules& rules, Unknown unknown, std::optional<int> threads) {
  const Query query{n, filter_of(rules), unknown};
  Lists lists = run(threads, [&](const Execution& execution) {
    return std::visit([&](const auto& id) { return recommender.recommend(id, query, execution); },
                      user);
  });
  return std::pair(hand_over(std::move(lists.items)), hand_over(std::move(lists.scores)));
}

auto recommend_all(const Recommender& recommender, const std::optional<Ids>& users, std::int64_t n,
                   const Rules& rules, Unknown unknown, std::optional<int> threads) {
  const Query query{n, filter_of(rules), unknown};
  const std::optional<IdColumn> user_ids = borrow_if_any(users);
  Lists lists = run(threads, [&](const Execution& execution) {
    return recommender.recommend_all(user_ids, query, execution);
  });
  return std::tuple(hand_over(std::move(lists.offsets)), hand_over(std::move(lists.items)),
                    hand_over(std::move(lists.scores)));
}

auto score(const Recommender& recommender, const Ratings& test, std::vector<std::int64_t> cutoffs,
           std::optional<float> min_rating, const Rules& rules, std::optional<int> threads) {
  const RankingTest settings{std::move(cutoffs), min_rating, filter_of(rules)};
  const RankingReport report = run(threads, [&](const Execution& execution) {
    return recommender.evaluate(test, settings, execution);
  });
  return std::tuple(report.scores, report.users, report.cold);
}

}  // namespace

void bind_lists(py::module_& module) {
  py::class_<RankingScores>(module, "RankingScores")
      .def_readonly("precision", &RankingScores::precision)
      .def_readonly("recall", &RankingScores::recall)
      .def_readonly("ndcg", &RankingScores::ndcg)
      .def_readonly("map", &RankingScores::map)
      .def_readonly("mrr", &RankingScores::mrr)
      .def_readonly("hit_rate", &RankingScores::hit_rate)
      .def_readonly("coverage", &RankingScores::coverage);

  const auto make = [](const Model& model, std::optional<int> threads) {
    return run(threads, [&](const Execution& execution) { return Recommender(model, execution); });
  };
  py::class_<Recommender>(module, "Recommender")
      .def(py::init(make), py::keep_alive<1, 2>())
      .def("recommend", recommend_one)
      .def("recommend_all", recommend_all)
      .def("evaluate", score);
}

}  // namespace rankfold::python
