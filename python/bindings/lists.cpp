#include <cmath>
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

auto only(Lists list) {
  return std::pair(hand_over(std::move(list.items)), hand_over(std::move(list.scores)));
}

template <auto list_for>
auto one_list(const Recommender& recommender, Id id, std::int64_t n, const Rules& rules,
              Unknown unknown, std::optional<int> threads) {
  const Query query{n, filter_of(rules), unknown};
  return only(run(threads, [&](const Execution& execution) {
    return (recommender.*list_for)(id, query, execution);
  }));
}

auto visitors_list(const Recommender& recommender, const Visitor& visitor, const Query& query,
                   std::optional<int> threads) {
  return only(run(threads, [&](const Execution& execution) {
    return recommender.recommend_to_visitor(visitor, query, execution);
  }));
}

auto list_for_columns(const Recommender& recommender, const Ids& items,
                      const std::optional<Vector<float>>& ratings, std::int64_t n,
                      const Rules& rules, Unknown unknown, std::optional<int> threads) {
  return visitors_list(recommender, {borrow(items), borrow(ratings)},
                       {n, filter_of(rules), unknown}, threads);
}

// Making columns in Python would cost more than the list. None if a cell needs their care.
py::object list_for_dict(const Recommender& recommender, const py::dict& ratings, std::int64_t n,
                         const Rules& rules, Unknown unknown, std::optional<int> threads) {
  std::vector<std::string> items;
  std::vector<float> values;
  try {
    for (const auto& [item, rating] : ratings) {
      if (py::isinstance<py::str>(item)) {
        items.push_back(item.cast<std::string>());
      } else if (PyIndex_Check(item.ptr()) != 0 && !py::isinstance<py::bool_>(item)) {
        items.push_back(std::to_string(item.cast<std::int64_t>()));
      } else {
        return py::none();
      }
      values.push_back(rating.cast<float>());
      if (items.back().empty() || !std::isfinite(values.back())) return py::none();
    }
  } catch (const py::cast_error&) {
    return py::none();
  }
  return py::cast(
      visitors_list(recommender, {items, values}, {n, filter_of(rules), unknown}, threads));
}

auto explain(const Recommender& recommender, Id user, Id item, Unknown unknown,
             std::optional<int> threads) {
  const Explanation why = run(threads, [&](const Execution& execution) {
    return recommender.explain(user, item, unknown, execution);
  });
  const auto column = [&]<class T>(T Explanation::Pull::* part) {
    Array<T> values;
    for (const Explanation::Pull& pull : why.pulls) values.push_back(pull.*part);
    return hand_over(std::move(values));
  };
  return std::tuple(why.score, why.mean, why.user_bias, why.item_bias,
                    column(&Explanation::Pull::item), column(&Explanation::Pull::rating),
                    column(&Explanation::Pull::pull), why.remainder);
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

auto score_lists(const Recommender& recommender, const Ratings& test,
                 std::vector<std::int64_t> cutoffs, std::optional<float> min_rating,
                 const Rules& rules, std::optional<int> threads) {
  const RankingTest settings{std::move(cutoffs), min_rating, filter_of(rules)};
  return run(threads, [&](const Execution& execution) {
    return recommender.evaluate(test, settings, execution);
  });
}

}  // namespace

void bind_lists(py::module_& module) {
  PYBIND11_NUMPY_DTYPE(RankingScores, precision, recall, ndcg, map, mrr, hit_rate, coverage);
  py::class_<RankingReport>(module, "RankingReport")
      .def_readonly("cold", &RankingReport::cold)
      .def_property_readonly(
          "scores",
          [](py::handle self) { return view(self.cast<const RankingReport&>().scores, self); })
      .def_property_readonly(
          "users",
          [](py::handle self) { return view(self.cast<const RankingReport&>().users, self); })
      .def("by_user", [](py::handle self, std::size_t cutoff) {
        return view(self.cast<const RankingReport&>().by_user.at(cutoff), self);
      });

  const auto make = [](const Model& model, std::optional<int> threads) {
    return run(threads, [&](const Execution& execution) { return Recommender(model, execution); });
  };
  py::class_<Recommender>(module, "Recommender")
      .def(py::init(make))
      .def("recommend", one_list<&Recommender::recommend>)
      .def("similar_items", one_list<&Recommender::similar_items>)
      .def("similar_users", one_list<&Recommender::similar_users>)
      .def("recommend_to_columns", list_for_columns)
      .def("recommend_to_dict", list_for_dict)
      .def("explain", explain)
      .def("recommend_all", recommend_all)
      .def("evaluate", score_lists);
}

}  // namespace rankfold::python
