#include "every_model.h"

#include <numeric>
#include <string>

namespace testing {

using namespace rankfold;

namespace {

// Users [first, end) have an age each.
Features ages_of(int first, int end) {
  std::vector<std::int32_t> users(end - first);
  std::iota(users.begin(), users.end(), first);
  const std::vector<float> ages(users.begin(), users.end());
  return {{"age", content_of_vectors(users, ages, 1)}};
}

std::vector<AnyOptions> every_kind_of_options() {
  TwoLevelOptions tied;
  tied.method = TwoLevelMethod::kNeighbours;
  BayesianOptions ordinal;
  ordinal.likelihood = Likelihood::kOrdinal;
  std::vector<AnyOptions> all{tied, ordinal};
  for (const char* name :
       {"baseline", "sgd", "gradient-descent", "als", "popular", "implicit-als", "bpr", "two-level",
        "content-based", "user-knn", "item-knn", "svdpp", "time-svdpp", "bayesian"})
    all.push_back(*options_named(name));
  return all;
}

}  // namespace

Ratings ratings_by(int first, int end, int items) {
  std::vector<std::int32_t> users;
  std::vector<std::string> skus;
  std::vector<float> stars;
  std::vector<double> times;
  for (int user = first; user < end; ++user) {
    for (int item = (user + 300) % 3; item < items; item += 3) {
      users.push_back(user);
      skus.push_back("sku" + std::to_string(item));
      stars.push_back((user + item) % 2 == 0 ? 5 : 1);
      times.push_back(item < 15 ? user : 100 + item);
    }
  }
  return build_ratings({users, skus, stars, times}).ratings;
}

Content texts_of(int first, int end) {
  std::vector<std::string> items;
  std::vector<std::string> words;
  std::vector<std::int64_t> offsets{0};
  for (int item = first; item < end; ++item) {
    items.push_back("sku" + std::to_string(item));
    words.emplace_back(item % 2 == 0 ? "even" : "odd");
    words.push_back(std::to_string(item % 5));
    offsets.push_back(std::ssize(words));
  }
  return content_of_words(items, offsets, words);
}

std::vector<Model> every_model(int users, int items, int threads) {
  const Ratings train = ratings_by(0, users, items);
  const Content texts = texts_of(2, items + 3);
  FitContext context;
  context.threads = threads;
  context.content = &texts;
  context.user_features = ages_of(1, users + 2);
  context.item_features = {{"text", texts}};
  std::vector<Model> models;
  for (AnyOptions& options : every_kind_of_options()) {
    const auto shrink = [](auto& chosen) {
      if constexpr (requires { chosen.rank; }) chosen.rank = 5;
      if constexpr (requires { chosen.text_rank; }) chosen.text_rank = 3;
      if constexpr (requires { chosen.epochs; }) chosen.epochs = 5;
    };
    std::visit(shrink, options);
    models.push_back(fit(train, options, context));
  }
  return models;
}

std::vector<Question> questions(const Model& model, int threads) {
  static const Ratings pairs = ratings_by(10, 13);
  static const Ratings fresh = ratings_by(11, 14);
  static const Content texts = texts_of(28, 40);
  static const Features ages = ages_of(11, 16);
  static const std::vector<float> stars{4};
  const Execution on{threads};
  const Recommender lists(model, on);
  const std::string user = model.user_ids.spell(0);
  const std::vector<std::string> items{model.item_ids.spell(0)};

  std::vector<Question> all;
  const auto ask_if = [&](bool applies, const Question& question) {
    if (applies) all.push_back(question);
  };
  const auto after_update = [=](const Model& later) {
    const Model updated = later.ratings ? update(later, fresh, on).model : later;
    return Recommender(updated, on).recommend("11", {}, on).scores;
  };
  const bool has_factors = model.items.factors.rank() > 0;
  const bool explains = model.ratings && !(model.neighbourhood && model.neighbourhood->of_users);
  ask_if(true, [=] { return lists.recommend_all({}, {}, on).scores; });
  ask_if(true, [=] { return lists.recommend_to_visitor({items, stars}).scores; });
  ask_if(has_factors, [=] { return lists.similar_items(items[0]).scores; });
  ask_if(has_factors, [=] { return lists.similar_users(user).scores; });
  ask_if(explains, [=] { return Array<float>{lists.explain(user, items[0]).remainder}; });
  ask_if(true,
         [=] { return Array<float>{static_cast<float>(lists.evaluate(pairs).scores[0].ndcg)}; });
  ask_if(true, [&model] { return predict(model, pairs); });
  ask_if(model.uncertainty.has_value(), [&model] { return predict_interval(model, pairs).lows; });
  ask_if(!model.neighbourhood, [&model, on] { return user_vectors(model, on); });
  ask_if(true, [=, &model] { return after_update(model); });
  ask_if(model.content.has_value(), [=, &model] { return after_update(add_items(model, texts)); });
  ask_if(model.user_features.has_value(),
         [=, &model] { return after_update(add_users(model, ages)); });
  ask_if(model.item_features.has_value(),
         [=, &model] { return after_update(add_items(model, {{"text", texts}})); });
  return all;
}

std::vector<float> answers(const Model& model, int threads) {
  std::vector<float> all;
  for (const Question& question : questions(model, threads)) {
    const Array<float> scores = question();
    all.insert(all.end(), scores.begin(), scores.end());
  }
  return all;
}

}  // namespace testing
