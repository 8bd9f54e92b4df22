#include <iostream>
#include <utility>
#include <vector>

#include "check.h"

namespace {

auto& tests() {
  static std::vector<std::pair<const char*, void (*)()>> all;
  return all;
}

}  // namespace

bool testing::add_test(const char* name, void (*body)()) noexcept {
  tests().emplace_back(name, body);
  return true;
}

int main() {
  int failed = 0;
  for (const auto& [name, body] : tests()) {
    try {
      body();
    } catch (const std::exception& error) {
      std::cout << name << ": " << error.what() << '\n';
      ++failed;
    }
  }
  std::cout << std::ssize(tests()) - failed << " passed, " << failed << " failed\n";
  return failed == 0 ? 0 : 1;
}
