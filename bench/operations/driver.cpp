// Times one call of the C++ API:  driver OPERATION THREADS MODEL TEST_MODEL
// The two model files bring the ratings and the options. It prints the seconds, as typical() in
// trial.py would find them.
#include <algorithm>
#include <chrono>
#include <functional>
#include <iostream>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "rankfold/rankfold.h"

namespace {

namespace rf = rankfold;
using Job = std::function<void()>;

constexpr std::int64_t kCalls = 100;
constexpr std::int64_t kMostScores = 500'000'000;

double timed(const Job& job) {
  const auto start = std::chrono::steady_clock::now();
  job();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double typical(const Job& job) {
  if (const double first = timed(job); first > 1) return first;
  std::vector<double> seconds;
  while (seconds.size() < 3 || std::reduce(seconds.begin(), seconds.end()) < 0.1)
    seconds.push_back(timed(job));
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

/// Ids as an app would hold them.
struct Ids {
  std::vector<std::int64_t> integers;
  std::vector<std::string> texts;

  void add(const rf::IdMap& ids, std::int64_t position) {
    if (ids.given_as_text()) return texts.push_back(ids.spell(static_cast<rf::Index>(position)));
    integers.push_back(ids.integers()[position]);
  }
  rf::IdColumn column() const { return texts.empty() ? rf::IdColumn(integers) : texts; }
  rf::Id at(std::int64_t k) const { return texts.empty() ? rf::Id(integers[k]) : texts[k]; }
};

/// `count` of them, evenly spread over the first `span`.
Ids some(const rf::IdMap& all, std::int64_t count, std::int64_t span) {
  Ids ids;
  for (std::int64_t k = 0; k < count; ++k) ids.add(all, k * span / count);
  return ids;
}

/// In the order of the times, or else in none.
struct Rows {
  Rows() = default;
  explicit Rows(const rf::Ratings& ratings) {
    const rf::SparseMatrix& matrix = ratings.by_user;
    std::vector<std::pair<std::int64_t, rf::Index>> order;
    for (rf::Index user = 0; user < matrix.rows(); ++user) {
      for (auto k = matrix.offsets[user]; k < matrix.offsets[user + 1]; ++k)
        order.emplace_back(k, user);
    }
    std::ranges::shuffle(order, std::mt19937_64(order.size()));
    if (!ratings.times.empty())
      std::ranges::sort(order, {}, [&](auto entry) { return ratings.times[entry.first]; });
    for (const auto& [k, user] : order) {
      users.add(ratings.users, user);
      items.add(ratings.items, matrix.indices[k]);
      values.push_back(matrix.values[k]);
      if (!ratings.times.empty()) times.push_back(ratings.times[k]);
    }
  }

  Ids users;
  Ids items;
  std::vector<float> values;
  std::vector<double> times;
};

double run(const std::string& name, const rf::Execution& how, const std::string& path,
           const rf::Ratings& test) {
  const rf::Model model = rf::load(path, rf::Loading::kCopied);
  const rf::Ratings& train = model.ratings.value();
  const rf::Recommender lists(model);
  const Rows rows = name == "build_ratings" || name == "predict" ? Rows(train) : Rows();
  const Ids users = some(train.users, kCalls, train.users.size());
  const Ids items = some(train.items, kCalls, train.items.size());
  const auto listed = std::min<std::int64_t>(train.users.size(), kMostScores / train.items.size());
  const Ids many = some(train.users, listed, listed);
  const Ids user = some(train.users, 1, 1);
  const Ids item = some(train.items, 1, 1);
  const auto repeatedly = [](auto call) {
    return [call] {
      for (std::int64_t k = 0; k < kCalls; ++k) call(k);
    };
  };
  const auto fallback = rf::Unknown::kFallback;

  const std::map<std::string, Job> jobs{
      {"build_ratings",
       [&] {
         rf::build_ratings({rows.users.column(), rows.items.column(), rows.values, rows.times}, {},
                           how);
       }},
      {"split_random", [&] { rf::split_random(train, 0.2, 0, how); }},
      {"split_by_time", [&] { rf::split_by_time(train, 0.2, how); }},
      {"split_latest", [&] { rf::split_latest(train, 0.2, how); }},
      {"split_by_user", [&] { rf::split_by_user(train, 0.2, 0, how); }},
      {"split_by_item", [&] { rf::split_by_item(train, 0.2, 0, how); }},
      {"fit", [&] { rf::fit(train, model.options, {how}); }},
      {"predict",
       [&] { rf::predict(model, rows.users.column(), rows.items.column(), fallback, how); }},
      {"predict_one",
       repeatedly([&](auto) { rf::predict(model, user.column(), item.column(), fallback, how); })},
      {"recommend", repeatedly([&](auto k) { lists.recommend(users.at(k), {}, how); })},
      {"similar_items", repeatedly([&](auto k) { lists.similar_items(items.at(k), {}, how); })},
      {"similar_users", repeatedly([&](auto k) { lists.similar_users(users.at(k), {}, how); })},
      {"explain",
       repeatedly([&](auto k) { lists.explain(users.at(k), item.at(0), fallback, how); })},
      {"recommend_all", [&] { lists.recommend_all(many.column(), {}, how); }},
      {"item_vectors", [&] { rf::item_vectors(model, how); }},
      {"evaluate", [&] { rf::evaluate(model, test, how); }},
      {"update", [&] { rf::update(model, test, how); }},
      {"save", [&] { rf::save(model, path, how); }},
      {"load", [&] { rf::load(path, rf::Loading::kMapped, how); }},
  };
  return typical(jobs.at(name));
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 5) throw std::invalid_argument("usage: driver OPERATION THREADS MODEL TEST_MODEL");
  const rf::Model holder = rf::load(arguments[4]);
  std::cout << run(arguments[1], {std::stoi(arguments[2])}, arguments[3], holder.ratings.value());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
