// Trains on lines of "user item rating" from standard input, scores on a held-out fifth,
// and recommends to the user on the first line.
#include <chrono>
#include <iostream>
#include <string>
#include <vector>

#include "rankfold/rankfold.h"

int main() try {
  std::ios::sync_with_stdio(false);
  std::vector<std::string> users;
  std::vector<std::string> items;
  std::vector<float> ratings;
  float rating = 0;
  for (std::string user, item; std::cin >> user >> item >> rating;) {
    users.push_back(user);
    items.push_back(item);
    ratings.push_back(rating);
  }
  if (!std::cin.eof()) throw std::invalid_argument("each line must be: user item rating");

  const auto started = std::chrono::steady_clock::now();
  const rankfold::Ratings all = rankfold::build_ratings({users, items, ratings}).ratings;
  const auto [train, test] = rankfold::split_random(all, 0.2);
  const rankfold::Model model = rankfold::fit(train, rankfold::SgdOptions());
  const rankfold::Scores scores = rankfold::evaluate(model, test);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;

  std::cout << "RMSE " << scores.rmse << " in " << elapsed.count() << " s\n";

  const rankfold::Recommender recommender(model);
  std::cout << "For " << users[0] << ':';
  for (const rankfold::Index item : recommender.recommend(users[0], {.n = 5}).items) {
    std::cout << ' ' << model.item_ids.spell(item);
  }
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
