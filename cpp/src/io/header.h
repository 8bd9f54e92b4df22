// The start of a safetensors file: a length in 8 bytes, then that much JSON.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rankfold {

inline constexpr std::size_t kHeaderUnit = 64;

struct TensorPlace {
  std::string dtype;
  std::vector<std::int64_t> shape;
  std::int64_t begin = 0;  // In the bytes after the header.
  std::int64_t end = 0;
};

/// No name or value needs an escape in JSON.
struct Header {
  std::map<std::string, std::string> metadata;
  std::map<std::string, TensorPlace> tensors;
};

/// With its length in front, and padded with spaces so that the tensors start at a cache line.
std::string format_header(const Header& header);

/// Takes the JSON of a header from the front of `text`, if that is what is there.
std::optional<Header> parse_header(std::string_view& text);

}  // namespace rankfold
