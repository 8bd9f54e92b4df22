#include <algorithm>
#include <concepts>
#include <string>

#include "data/indexed_set.h"
#include "data/numerals.h"
#include "rankfold/ids.h"
#include "support/require.h"
#include "support/team.h"

namespace rankfold {

struct IdMap::Tables {
  std::vector<std::int64_t> integers;
  // Integers that lie close together are looked up by their distance from the first; others are
  // hashed. Only one of the two is filled.
  Array<Index> by_distance;
  IndexedSet<std::int64_t> scattered;

  std::string bytes;
  IndexedSet<std::string_view> texts;
  bool given_as_text = false;

  std::uint64_t distance(std::int64_t id) const {
    return static_cast<std::uint64_t>(id) - static_cast<std::uint64_t>(integers.front());
  }

  Index find(std::int64_t id) const {
    if (by_distance.empty()) return scattered.find(id);
    return distance(id) < by_distance.size() ? by_distance[distance(id)] : kUnknown;
  }

  Index find(std::string_view id) const {
    if (const auto integer = as_integer(id)) return find(*integer);
    const Index text = texts.find(id);
    return text == kUnknown ? kUnknown : static_cast<Index>(integers.size()) + text;
  }

  template <class Column>
  void find_rows(const Column ids, std::int64_t first, std::span<Index> positions) const {
    if constexpr (std::integral<std::decay_t<decltype(ids[0])>>) {
      if (by_distance.empty()) return scattered.find_rows(ids, first, positions);
    } else if (integers.empty()) {
      return texts.find_rows(ids, first, positions);
    }
    for (std::size_t k = 0; k < positions.size(); ++k) positions[k] = find(ids[first + k]);
  }
};

std::int64_t length(const IdColumn& column) {
  return std::visit([](const auto& ids) { return static_cast<std::int64_t>(ids.size()); }, column);
}

IdMap::IdMap(std::span<const std::int64_t> integers, std::span<const std::string_view> texts,
             bool given_as_text, const std::function<void()>& poll) {
  require(std::ssize(integers) + std::ssize(texts) <= kMaxIds, "there are more than ", kMaxIds,
          " distinct ids");
  auto tables = std::make_shared<Tables>();
  tables->given_as_text = given_as_text;

  tables->integers.assign(integers.begin(), integers.end());
  constexpr std::uint64_t kSlotsForAnId = 32;
  if (!integers.empty() && tables->distance(integers.back()) < kSlotsForAnId * integers.size()) {
    tables->by_distance.reserve(tables->distance(integers.back()) + 1);
    Index position = 0;
    for_each_polling(integers, poll, [&](std::int64_t id) {
      tables->by_distance.resize(tables->distance(id), kUnknown);
      tables->by_distance.push_back(position++);
    });
  } else {
    tables->scattered.reserve(integers.size(), poll);
    for_each_polling(integers, poll, [&](std::int64_t id) { tables->scattered.insert(id); });
  }

  for_each_polling(texts, poll, [&](std::string_view text) { tables->bytes += text; });
  tables->texts.reserve(texts.size(), poll);
  std::string_view rest = tables->bytes;
  for_each_polling(texts, poll, [&](std::string_view text) {
    tables->texts.insert(rest.substr(0, text.size()));
    rest.remove_prefix(text.size());
  });
  tables_ = std::move(tables);
}

Index IdMap::size() const { return static_cast<Index>(integers().size() + texts().size()); }
std::span<const std::int64_t> IdMap::integers() const { return tables_->integers; }
std::span<const std::string_view> IdMap::texts() const { return tables_->texts.keys(); }
bool IdMap::given_as_text() const { return tables_->given_as_text; }

std::string IdMap::spell(Index position) const {
  const std::int64_t text = position - std::ssize(integers());
  return text < 0 ? std::to_string(integers()[position]) : std::string(texts()[text]);
}

Index IdMap::find(std::int64_t id) const { return tables_->find(id); }
Index IdMap::find(std::string_view id) const { return tables_->find(id); }

void IdMap::find(const IdColumn& column, std::int64_t first, std::span<Index> positions) const {
  std::visit([&](const auto& ids) { tables_->find_rows(ids, first, positions); }, column);
}

}  // namespace rankfold
