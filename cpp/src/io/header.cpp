#include "io/header.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <functional>

namespace rankfold {
namespace {

std::string joined(std::initializer_list<std::string_view> parts) {
  std::string text;
  for (const std::string_view part : parts) text += part;
  return text;
}

// With commas between them.
template <class Elements, class Spell>
std::string listed(const Elements& elements, const Spell& spell) {
  std::string text;
  for (const auto& element : elements) text += joined({text.empty() ? "" : ",", spell(element)});
  return text;
}

/// Reads only the shape of JSON that a header has, so it does not recurse. Once it has failed, it
/// sees no more text.
class Parser {
 public:
  explicit Parser(std::string_view& text) : rest_(text) {}

  std::optional<Header> header() {
    Header header;
    object([&](const std::string& name) {
      if (name == "__metadata__") {
        object([&](const std::string& key) { header.metadata[key] = string(); });
      } else {
        header.tensors[name] = tensor();
      }
    });
    return is_sound_ ? std::optional(header) : std::nullopt;
  }

 private:
  TensorPlace tensor() {
    TensorPlace place;
    std::vector<std::int64_t> offsets;
    object([&](const std::string& key) {
      if (key == "dtype") {
        place.dtype = string();
      } else {
        expect(key == "shape" || key == "data_offsets");
        sequence("[]", [&] { (key == "shape" ? place.shape : offsets).push_back(number()); });
      }
    });
    if (expect(offsets.size() == 2)) {
      place.begin = offsets[0];
      place.end = offsets[1];
    }
    return place;
  }

  void object(const std::function<void(const std::string& key)>& value) {
    sequence("{}", [&] {
      const std::string key = string();
      expect(take(':'));
      value(key);
    });
  }

  void sequence(std::string_view brackets, const std::function<void()>& element) {
    if (!expect(take(brackets[0])) || take(brackets[1])) return;
    do element();
    while (take(','));
    expect(take(brackets[1]));
  }

  // Escapes are left as they are.
  std::string string() {
    expect(take('"'));
    std::size_t size = 0;
    while (size < rest_.size() && rest_[size] != '"') size += rest_[size] == '\\' ? 2 : 1;
    if (!expect(size < rest_.size())) return {};
    const std::string_view text = rest_.substr(0, size);
    rest_.remove_prefix(size + 1);
    return std::string(text);
  }

  std::int64_t number() {
    skip_spaces();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (expect(error == std::errc{} && value >= 0)) rest_.remove_prefix(end - rest_.data());
    return value;
  }

  bool take(char wanted) {
    skip_spaces();
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool expect(bool holds) {
    if (!holds) {
      is_sound_ = false;
      rest_ = {};
    }
    return holds;
  }

  std::string_view& rest_;
  bool is_sound_ = true;
};

}  // namespace

std::string format_header(const Header& header) {
  const auto spell_entry = [](const auto& entry) {
    return joined({"\"", entry.first, R"(":")", entry.second, "\""});
  };
  const auto spell_tensor = [](const auto& tensor) {
    const auto& [name, place] = tensor;
    const auto number = [](std::int64_t value) { return std::to_string(value); };
    return joined({"\"", name, R"(":{"dtype":")", place.dtype, R"(","shape":[)",
                   listed(place.shape, number), R"(],"data_offsets":[)", number(place.begin), ",",
                   number(place.end), "]}"});
  };
  std::string text(sizeof(std::uint64_t), '\0');
  text += joined({R"({"__metadata__":{)", listed(header.metadata, spell_entry), "},",
                  listed(header.tensors, spell_tensor), "}"});
  text.resize((text.size() + kHeaderUnit - 1) / kHeaderUnit * kHeaderUnit, ' ');
  const std::uint64_t length = text.size() - sizeof length;
  std::memcpy(text.data(), &length, sizeof length);
  return text;
}

std::optional<Header> parse_header(std::string_view& text) { return Parser(text).header(); }

}  // namespace rankfold
