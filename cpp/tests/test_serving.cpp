// Updates, visitors and the model file, as an embedding app uses them.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "check.h"
#include "io/checksum.h"
#include "rankfold/rankfold.h"

namespace {

using namespace rankfold;
using Fault = ModelFileError::Fault;

// Users [first, end) each rate every third of 30 items.
Ratings ratings_by(int first, int end) {
  std::vector<std::int32_t> users;
  std::vector<std::string> items;
  std::vector<float> stars;
  std::vector<double> times;
  for (int user = first; user < end; ++user) {
    for (int item = (user + 300) % 3; item < 30; item += 3) {
      users.push_back(user);
      items.push_back("sku" + std::to_string(item));
      stars.push_back((user + item) % 2 == 0 ? 5 : 1);
      times.push_back(item < 15 ? user : 100 + item);
    }
  }
  return build_ratings({users, items, stars, times}).ratings;
}

// Items [first, end) have two words each.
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

// Users [first, end) have an age each.
Features ages_of(int first, int end) {
  std::vector<std::int32_t> users(end - first);
  std::iota(users.begin(), users.end(), first);
  const std::vector<float> ages(users.begin(), users.end());
  return {{"age", content_of_vectors(users, ages, 1)}};
}

std::vector<Model> every_model() {
  TwoLevelOptions tied;
  tied.method = TwoLevelMethod::kNeighbours;
  std::vector<AnyOptions> all{tied};
  for (const char* name :
       {"baseline", "sgd", "gradient-descent", "als", "popular", "implicit-als", "bpr", "two-level",
        "content-based", "user-knn", "item-knn", "svdpp", "time-svdpp", "bayesian"})
    all.push_back(*options_named(name));

  const Content texts = texts_of(2, 33);
  FitContext context;
  context.content = &texts;
  context.user_features = ages_of(1, 14);
  context.item_features = {{"text", texts}};
  std::vector<Model> models;
  for (AnyOptions& options : all) {
    const auto shrink = [](auto& chosen) {
      if constexpr (requires { chosen.rank; }) chosen.rank = 5;
      if constexpr (requires { chosen.text_rank; }) chosen.text_rank = 3;
      if constexpr (requires { chosen.epochs; }) chosen.epochs = 5;
    };
    std::visit(shrink, options);
    models.push_back(fit(ratings_by(0, 12), options, context));
  }
  return models;
}

// Asks a model everything, and returns the scores.
std::vector<float> answers(const Model& model) {
  const Recommender recommender(model);
  const std::string user = model.user_ids.spell(0);
  const std::vector<std::string> items{model.item_ids.spell(0)};
  const std::vector<float> stars{4};
  std::vector<float> all;
  const auto keep = [&](const Array<float>& scores) {
    all.insert(all.end(), scores.begin(), scores.end());
  };
  keep(recommender.recommend_all().scores);
  keep(recommender.recommend_to_visitor({items, stars}).scores);
  if (model.items.factors.rank() > 0) keep(recommender.similar_items(items[0]).scores);
  if (!model.neighbourhood || !model.neighbourhood->of_users)
    keep({recommender.explain(user, items[0]).remainder});
  if (model.predicts_ratings) keep(predict(model, ratings_by(10, 13)));
  if (model.uncertainty) keep(predict_interval(model, ratings_by(10, 13)).lows);
  Model later = model.content ? add_items(model, texts_of(28, 40)) : model;
  if (model.user_features) later = add_users(later, ages_of(11, 16));
  if (model.item_features) later = add_items(later, {{"text", texts_of(28, 40)}});
  keep(Recommender(update(later, ratings_by(11, 14)).model).recommend_all().scores);
  return all;
}

std::optional<Fault> fault_of(std::span<const std::byte> bytes) {
  try {
    from_bytes(bytes);
  } catch (const ModelFileError& error) {
    return error.fault;
  }
  return std::nullopt;
}

TEST(a_loaded_model_answers_as_the_saved_one) {
  for (const Model& model : every_model()) {
    save(model, "test.rankfold");
    CHECK(answers(load("test.rankfold")) == answers(model));
    CHECK(answers(load("test.rankfold", Loading::kCopied)) == answers(model));
    CHECK(name_of(from_bytes(to_bytes(model)).options) == name_of(model.options));
  }
  CHECK(testing::throws<std::filesystem::filesystem_error>("missing", [] { load("missing"); }));
}

TEST(an_added_item_is_scored_by_its_words) {
  const Content texts = texts_of(0, 30);
  FitContext context;
  context.content = &texts;
  const Model model =
      add_items(fit(ratings_by(0, 300), TwoLevelOptions(), context), texts_of(40, 42));
  const std::vector<std::int32_t> users{0, 0, 1};
  const std::vector<std::string> items{"sku40", "sku41", "sku41"};
  const Array<float> stars = predict(model, users, items, Unknown::kError);
  CHECK(stars[0] > 4 && stars[1] < 2 && stars[2] > 4);
}

TEST(each_fault_of_a_file_has_its_kind) {
  Array<std::byte> bytes = to_bytes(every_model()[1]);
  CHECK(fault_of(std::span(bytes).first(bytes.size() - 1)) == Fault::kTruncated);
  CHECK(fault_of(std::span(bytes).subspan(100)) == Fault::kForeign);
  bytes[bytes.size() - 20] ^= std::byte{1};
  CHECK(fault_of(bytes) == Fault::kAltered);
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  bytes[text.find(R"("version":")") + 11] = std::byte{'9'};
  CHECK(fault_of(bytes) == Fault::kNewer);
}

// The sanitizers are what give this its teeth.
TEST(a_changed_file_with_a_right_checksum_is_refused_or_usable) {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed, cert-*)
  int refused = 0;
  int used = 0;
  for (const Model& model : every_model()) {
    const Array<std::byte> whole = to_bytes(model);
    for (int trial = 0; trial < 1000; ++trial) {
      Array<std::byte> bytes = whole;
      bytes[random() % bytes.size()] = static_cast<std::byte>(random());
      const std::uint64_t sum = checksum(std::span(bytes).first(bytes.size() - 8), 0);
      std::memcpy(&bytes[bytes.size() - 8], &sum, 8);
      try {
        used += static_cast<int>(!answers(from_bytes(bytes)).empty());
      } catch (const std::invalid_argument&) {
        ++refused;
      }
    }
  }
  CHECK(refused > 1000 && used > 1000);
}

TEST(readers_keep_their_model_while_it_is_updated) {
  const Model first = fit(ratings_by(0, 300), AlsOptions());
  const std::vector<float> expected = answers(first);
  std::mutex mutex;
  Recommender current(first);
  const auto latest = [&] {
    const std::scoped_lock lock(mutex);
    return current;
  };

  std::atomic<bool> is_done = false;
  std::atomic<int> faults = 0;
  const auto read = [&] {
    while (!is_done) {
      const Recommender one = latest();
      const Lists similar = one.similar_users(0, {.n = 1000});
      faults += std::ssize(similar.items) != one.model().user_ids.size() - 1;
      faults += one.explain(0, "sku1").pulls.size() != 10;
    }
  };
  std::thread readers[] = {std::thread(read), std::thread(read)};
  for (int day = 1; day <= 100; ++day) {
    const Recommender next(update(latest().model(), ratings_by(-day, 1 - day)).model);
    const std::scoped_lock lock(mutex);
    current = next;
  }
  is_done = true;
  for (std::thread& reader : readers) reader.join();
  CHECK(faults == 0 && current.model().user_ids.size() == 400);
  CHECK(answers(first) == expected);
}

}  // namespace
