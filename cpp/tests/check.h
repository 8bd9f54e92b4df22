// A minimal test harness, so that the build downloads nothing.
#pragma once

#include <cmath>
#include <stdexcept>
#include <string>
#include <string_view>

#include "support/require.h"

namespace testing {

bool add_test(const char* name, void (*body)()) noexcept;

template <class... Parts>
void check(bool holds, int line, const Parts&... what) {
  if (!holds) throw std::runtime_error(rankfold::message("line ", line, ": ", what...));
}

inline void check_near(double found, double expected, double tolerance, int line) {
  check(std::abs(found - expected) <= tolerance * (1 + std::abs(expected)), line, "found ", found,
        ", expected ", expected);
}

/// Whether call() throws an Error whose message contains `text`.
template <class Error, class Call>
bool throws(std::string_view text, const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    return std::string_view(error.what()).find(text) != std::string_view::npos;
  }
  return false;
}

}  // namespace testing

#define TEST(name)                                                           \
  void name();                                                               \
  [[maybe_unused]] const bool name##_added = testing::add_test(#name, name); \
  void name()
#define CHECK(...) testing::check((__VA_ARGS__), __LINE__, #__VA_ARGS__)
#define CHECK_NEAR(found, expected, tolerance) \
  testing::check_near(found, expected, tolerance, __LINE__)
