#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace rankfold {

template <class... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// Refuses the caller's input unless `condition` holds.
template <class... Parts>
void require(bool condition, const Parts&... why) {
  if (!condition) throw std::invalid_argument(message(why...));
}

}  // namespace rankfold
