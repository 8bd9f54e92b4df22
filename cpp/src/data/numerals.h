// Text that spells an integer the one way that a program prints it: no sign but a minus, no
// leading zero, no spaces.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace rankfold {

inline bool is_numeral(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  return text == "0" || (!digits.empty() && digits.front() != '0' &&
                         std::ranges::all_of(digits, [](char c) { return c >= '0' && c <= '9'; }));
}

/// The value of a numeral that fits in 64 bits.
inline std::optional<std::int64_t> as_integer(std::string_view text) {
  std::int64_t value = 0;
  const bool fits =
      is_numeral(text) &&
      std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{};
  return fits ? std::optional(value) : std::nullopt;
}

}  // namespace rankfold
