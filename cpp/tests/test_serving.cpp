// Updates, visitors and the model file, as an embedding app uses them.
#include <algorithm>
#include <atomic>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "check.h"
#include "every_model.h"
#include "rankfold/rankfold.h"

namespace {

using namespace rankfold;
using namespace testing;
using Fault = ModelFileError::Fault;

std::optional<Fault> fault_of(std::span<const std::byte> bytes) {
  try {
    from_bytes(bytes);
  } catch (const ModelFileError& error) {
    return error.fault;
  }
  return std::nullopt;
}

TEST(neighbours_with_the_parts_of_other_models_are_refused) {
  Model popular = fit(ratings_by(0, 12), UserKnnOptions());
  popular.predicts_ratings = false;
  popular.fold_in.target = FoldInRule::Target::kPopularity;
  CHECK(throws<ModelFileError>("neighbourhood", [&] { from_bytes(to_bytes(popular)); }));

  Model model = fit(ratings_by(0, 12), UserKnnOptions());
  for (const Model& other : every_model()) {
    if (other.user_features) model.user_features = other.user_features;
  }
  const std::int64_t features = model.user_features.value().weights.factors.rows();
  model.user_features->weights.factors = {features, 0, {}};
  CHECK(throws<ModelFileError>("neighbourhood", [&] { from_bytes(to_bytes(model)); }));
}

// The fuzzer starts from these files too.
TEST(a_loaded_model_answers_as_the_saved_one) {
  const std::filesystem::path folder = "models";
  std::filesystem::create_directories(folder);
  for (int number = 0; const Model& model : every_model()) {
    const auto path = folder / std::to_string(number++);
    save(model, path);
    const Model loaded = load(path);
    save(loaded, path);  // Over a file that is in use.
    CHECK(answers(loaded) == answers(model));
    CHECK(answers(load(path, Loading::kCopied)) == answers(model));
    CHECK(name_of(from_bytes(to_bytes(model)).options) == name_of(model.options));
  }
  CHECK(throws<std::filesystem::filesystem_error>("missing", [] { load("missing"); }));
}

// Large enough for the loops to be shared out, so that the thread sanitizer sees them.
TEST(every_model_is_the_same_on_four_threads) {
  const std::vector<Model> alone = every_model(660, 660, 1);
  const std::vector<Model> shared = every_model(660, 660, 4);
  for (std::size_t k = 0; k < alone.size(); ++k) {
    CHECK(to_bytes(shared[k]) == to_bytes(alone[k]));
    CHECK(answers(from_bytes(to_bytes(shared[k]), {4}), 4) == answers(alone[k]));
  }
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
  Array<std::byte> bytes = to_bytes(fit(ratings_by(0, 12), BaselineOptions()));
  CHECK(fault_of(std::span(bytes).first(bytes.size() - 1)) == Fault::kTruncated);
  CHECK(fault_of(std::span(bytes).subspan(100)) == Fault::kForeign);
  bytes[bytes.size() - 20] ^= std::byte{1};
  CHECK(fault_of(bytes) == Fault::kAltered);
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  bytes[text.find(R"("version":")") + 11] = std::byte{'9'};
  CHECK(fault_of(bytes) == Fault::kNewer);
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
