// A small app over one model file, which Python can open or may have written.
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

#include "rankfold/rankfold.h"

namespace {

namespace rf = rankfold;

constexpr const char* kUsage = R"(usage: rankfold_example COMMAND MODEL [ID], with one of
  fit MODEL          reads lines of "user item rating"
  update MODEL       reads more of them
  predict MODEL      reads lines of "user item"
  visit MODEL        reads lines of "item rating"
  recommend MODEL USER
  similar MODEL ITEM)";

/// Fills the columns from standard input, a row at a time.
template <class... Cells>
void read_rows(std::vector<Cells>&... columns) {
  while (!(std::cin >> std::ws).eof()) {
    if (!(std::cin >> ... >> columns.emplace_back())) throw std::invalid_argument(kUsage);
  }
}

void print(const rf::Lists& list, const rf::Model& model) {
  for (std::size_t k = 0; k < list.items.size(); ++k)
    std::cout << model.item_ids.spell(list.items[k]) << ' ' << list.scores[k] << '\n';
}

void run(const std::string& command, const std::string& path, const std::string& id) {
  std::vector<std::string> users;
  std::vector<std::string> items;
  std::vector<float> stars;
  if (command == "fit" || command == "update") {
    read_rows(users, items, stars);
    const rf::Ratings ratings = rf::build_ratings({users, items, stars}).ratings;
    rf::save(command == "fit" ? rf::fit(ratings, rf::SgdOptions())
                              : rf::update(rf::load(path), ratings).model,
             path);
    return;
  }

  const rf::Model model = rf::load(path);
  const rf::Recommender recommender(model);  // A server makes one, and shares it among threads.
  if (command == "predict") {
    read_rows(users, items);
    for (const float score : rf::predict(model, users, items)) std::cout << score << '\n';
  } else if (command == "visit") {
    read_rows(items, stars);
    print(recommender.recommend_to_visitor({items, stars}), model);
  } else if (command == "recommend") {
    print(recommender.recommend(id, {.n = 10}), model);
  } else if (command == "similar") {
    print(recommender.similar_items(id), model);
  } else {
    throw std::invalid_argument(kUsage);
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 3) throw std::invalid_argument(kUsage);
  std::ios::sync_with_stdio(false);
  std::cout << std::setprecision(9);  // Enough for every bit of a float.
  run(arguments[1], arguments[2], count > 3 ? arguments[3] : "");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
