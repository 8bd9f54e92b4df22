// The public API, as an embedding app uses it.
#include <algorithm>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "check.h"
#include "rankfold/rankfold.h"

namespace {

using namespace rankfold;
using testing::throws;

// Rank 2 plus a little noise, at half of the cells.
Ratings sample(int user_count = 600, int item_count = 300) {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed, cert-*)
  std::normal_distribution<float> normal;
  std::vector<float> traits(std::size_t{2} * (user_count + item_count));
  std::ranges::generate(traits, [&] { return normal(random); });
  std::vector<std::int32_t> users;
  std::vector<std::string> items;
  std::vector<float> ratings;
  for (int user = 0; user < user_count; ++user) {
    for (int item = 0; item < item_count; ++item) {
      if (random() % 2 == 0) continue;
      const float* p = &traits[std::size_t{2} * user];
      const float* q = &traits[std::size_t{2} * (user_count + item)];
      users.push_back(user);
      items.push_back("sku" + std::to_string(item));
      ratings.push_back(3 + (p[0] * q[0] + p[1] * q[1]) / 2 + normal(random) / 10);
    }
  }
  return build_ratings({users, items, ratings}).ratings;
}

FitContext on_threads(int threads) {
  FitContext context;
  context.threads = threads;
  return context;
}

TEST(coded_columns_become_the_same_rows) {
  const std::string bytes = "a long id, spelled outbobunuseda long id, spelled outbob";
  const std::vector<std::int64_t> offsets{0, 22, 25, 31, 53, 56};
  TextCoder coder;
  std::vector<Index> codes(3);
  coder.code({std::span(offsets).first(4), bytes.data()}, codes);
  codes.resize(2);
  coder.code({std::span(offsets).last(3), bytes.data()}, codes);
  CHECK(codes == std::vector<Index>{0, 1} && coder.texts()[2] == "unused");

  const std::vector<std::string> users(coder.texts().begin(), coder.texts().end());
  const std::vector<std::int64_t> items{8, 7};
  const Ratings built =
      build_ratings({.users = users, .items = items, .user_codes = codes}).ratings;
  CHECK(built.users.size() == 2 && built.users.spell(1) == "bob" && built.by_user.indices[1] == 0);
  CHECK(count_leaked(built, built) == 2);
  const std::vector<Index> beyond{0, 3};
  CHECK(throws<CellError>("row 1, user", [&] {
    build_ratings({.users = users, .items = items, .user_codes = beyond});
  }));
}

TEST(columns_become_sorted_rows) {
  const std::vector<std::string> users{"bob", "7", "007", "bob", "eve", "bob"};
  const std::vector<std::int64_t> items{30, 10, 20, 10, 40, 30};
  const std::vector<float> ratings{1, 2, 3, 4, std::numeric_limits<float>::quiet_NaN(), 5};
  const auto [built, unrated, merged] = build_ratings({users, items, ratings});
  CHECK(unrated == 1 && merged == 1);
  CHECK(built.users.find(7) == 0 && built.users.find("7") == 0 && built.users.find("007") == 1);
  CHECK(built.users.find("eve") == kUnknown && built.items.find(40) == kUnknown);
  CHECK(std::ranges::equal(built.by_user.offsets, std::vector{0, 1, 2, 4}));
  CHECK(std::ranges::equal(built.by_user.indices, std::vector{0, 1, 0, 2}));
  CHECK(std::ranges::equal(built.by_user.values, std::vector{2, 3, 4, 5}));
}

TEST(bad_columns_are_refused) {
  const std::vector<std::int32_t> ids{1, 2};
  const std::vector<float> infinite{1, std::numeric_limits<float>::infinity()};
  const std::vector<float> too_few{1};
  CHECK(throws<CellError>("row 1, rating", [&] { build_ratings({ids, ids, infinite}); }));
  CHECK(throws<std::invalid_argument>("2 users but 1 ratings",
                                      [&] { build_ratings({ids, ids, too_few}); }));
  CHECK(throws<std::invalid_argument>("no ratings", [] { build_ratings({}); }));
  CHECK(throws<std::invalid_argument>("no training ratings", [] { fit({}, SgdOptions()); }));
}

template <class Options>
void check_trainer(const Options& options, double most_rmse) {
  const auto [train, test] = split_random(sample(), 0.2);
  const Model model = fit(train, options, on_threads(1));
  CHECK(evaluate(model, test).rmse < most_rmse);
  for (const int threads : {2, 8}) {
    CHECK(predict(fit(train, options, on_threads(threads)), test) == predict(model, test));
  }

  const std::vector<std::string> strangers{"nobody"};
  CHECK(predict(model, strangers, strangers)[0] == model.mean);
  CHECK(throws<UnknownIdError>("nobody",
                               [&] { predict(model, strangers, strangers, Unknown::kError); }));

  FitContext cancelling;
  cancelling.poll = [polls = 0]() mutable {
    if (++polls == 3) throw std::runtime_error("cancelled");
  };
  CHECK(throws<std::runtime_error>("cancelled", [&] { fit(train, options, cancelling); }));

  Options invalid = options;
  invalid.epochs = -1;
  CHECK(throws<std::invalid_argument>("epochs", [&] { fit(train, invalid); }));
}

TEST(baseline) { check_trainer(BaselineOptions(), 0.8); }
TEST(sgd) { check_trainer(SgdOptions(), 0.12); }
TEST(gradient_descent) { check_trainer(GradientDescentOptions(), 0.2); }

TEST(als) { check_trainer(AlsOptions(), 0.25); }

TEST(exact_als) {
  AlsOptions options;
  options.rank = 4;
  options.solver = Solver::kExact;
  check_trainer(options, 0.25);
}

// Each user clicks on a random half of the items of one of five kinds.
Ratings clicks() {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed, cert-*)
  std::vector<std::int32_t> users;
  std::vector<std::int32_t> items;
  for (int user = 0; user < 3000; ++user) {
    for (int item = user % 5; item < 300; item += 5) {
      if (random() % 2 == 0) continue;
      users.push_back(user);
      items.push_back(item);
    }
  }
  return build_ratings({users, items}).ratings;
}

template <class Options>
double ndcg_of(const Options& options) {
  const auto [train, test] = split_random(clicks(), 0.2);
  const Model model = fit(train, options, on_threads(1));
  const Model again = fit(train, options, on_threads(8));
  const Recommender recommender(model);
  CHECK(recommender.recommend_all({}, {}, on_threads(1)).scores ==
        Recommender(again).recommend_all().scores);
  CHECK(throws<std::invalid_argument>("ranking metric", [&] { evaluate(model, test); }));
  return recommender.evaluate(test).scores[0].ndcg;
}

TEST(models_of_events_beat_popularity) {
  const double popular = ndcg_of(PopularOptions());
  BprOptions short_bpr;
  short_bpr.epochs = 10;
  CHECK(ndcg_of(ImplicitAlsOptions()) > 3 * popular);
  CHECK(ndcg_of(short_bpr) > 3 * popular);
}

TEST(lists_follow_their_filters) {
  const std::vector<std::string> users{"ann", "bob", "bob", "7", "7", "7", "7"};
  const std::vector<std::int64_t> items{10, 10, 20, 10, 20, 30, 40};
  const Model model = fit(build_ratings({users, items}).ratings, PopularOptions());
  const Recommender recommender(model);
  CHECK(recommender.recommend("ann", {.n = 2}).items == Array<Index>{1, 2});
  CHECK(recommender.recommend("new", {.n = 2}).scores == Array<float>{3, 2});
  CHECK(recommender.recommend(7).items.empty());

  const std::vector<std::int64_t> among{20, 30, 40, 99};
  const std::vector<std::int64_t> banned{30};
  const Lists lists = recommender.recommend_all({}, {.filter = {among, banned}});
  CHECK(lists.offsets == Array<std::int64_t>{0, 0, 2, 3});
  CHECK(lists.items == Array<Index>{1, 3, 3});
  CHECK(throws<UnknownIdError>(
      "new", [&] { recommender.recommend("new", {.unknown = Unknown::kError}); }));
}

TEST(sgd_from_an_svd_on_many_blocks) {
  SgdOptions options;
  options.rank = 5;
  options.init = Init::kSvd;
  options.blocks = 7;
  check_trainer(options, 0.2);
}

TEST(a_wild_step_diverges) {
  SgdOptions options;
  options.learning_rate = 50;
  CHECK(throws<DivergenceError>("epoch 1", [&] { fit(sample(50, 50), options); }));
}

}  // namespace
