// The caller's own user and item ids, and their positions in the matrix.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "rankfold/array.h"

namespace rankfold {

inline constexpr Index kUnknown = -1;
inline constexpr std::int64_t kMaxIds = 2'000'000'000;  ///< Distinct users, or distinct items.
inline constexpr std::size_t kMaxIdBytes = 4096;

using Id = std::variant<std::int64_t, std::string_view>;

/// Strings laid end to end, as in Arrow: string k is bytes[offsets[k], offsets[k + 1]).
struct PackedText {
  std::span<const std::int64_t> offsets;
  const char* bytes = nullptr;
  /// If every string spells an integer, count the ids as given as integers. This is how
  /// integers beyond 64 bits, and ids read from a file, come in.
  bool numerals = false;

  std::size_t size() const { return offsets.empty() ? 0 : offsets.size() - 1; }
  std::string_view operator[](std::size_t k) const {
    return {bytes + offsets[k], bytes + offsets[k + 1]};
  }
};

/// A borrowed column of ids.
using IdColumn = std::variant<std::span<const std::int64_t>, std::span<const std::int32_t>,
                              std::span<const std::string>, PackedText>;

std::int64_t length(const IdColumn& column);

/// Turns a long column of text into codes, a batch at a time, so that it is never in memory whole.
/// Texts are numbered from 0 in the order in which they first come.
class TextCoder {
 public:
  TextCoder();
  ~TextCoder();

  void code(const PackedText& batch, std::span<Index> codes);
  std::span<const std::string_view> texts() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// An immutable set of ids, cheap to copy. 7 and "7" are one id; "007" is another.
///
/// Positions depend on the set alone: first integers() in rising order, then texts() in byte order.
class IdMap {
 public:
  IdMap() : IdMap({}, {}, false) {}
  /// Both lists are sorted and distinct, and no text spells a 64-bit integer. `poll` is as in
  /// Execution.
  IdMap(std::span<const std::int64_t> integers, std::span<const std::string_view> texts,
        bool given_as_text, const std::function<void()>& poll = {});

  Index size() const;
  std::span<const std::int64_t> integers() const;
  std::span<const std::string_view> texts() const;
  bool given_as_text() const;
  std::string spell(Index position) const;

  /// The position of an id, or kUnknown.
  Index find(std::int64_t id) const;
  Index find(std::string_view id) const;
  /// The positions of column[first], column[first + 1] and so on, as many as `positions` holds.
  void find(const IdColumn& column, std::int64_t first, std::span<Index> positions) const;

 private:
  struct Tables;
  std::shared_ptr<const Tables> tables_;
};

}  // namespace rankfold
