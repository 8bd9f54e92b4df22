#pragma once

#include <cstdint>
#include <span>

#include "rankfold/ids.h"
#include "support/team.h"

namespace rankfold {

/// The ids that occur in a column, and the position of each row's id among them.
class EncodedColumn {
 public:
  /// `name` is the column's, for errors. The column must outlive this.
  EncodedColumn(const IdColumn& column, const char* name, const Team& team)
      : EncodedColumn(column, {}, name, team) {}
  /// With `codes`, row k has the id column[codes[k]].
  EncodedColumn(const IdColumn& column, std::span<const Index> codes, const char* name,
                const Team& team);
  /// Row k has the id at position codes[k]. Those that no row has are kept too.
  EncodedColumn(IdMap ids, std::span<const Index> codes, const char* name, const Team& team);

  const IdMap& ids() const { return ids_; }
  /// The positions for rows first, first + 1 and so on, as many as `positions` holds.
  void read(std::int64_t first, std::span<Index> positions) const;

 private:
  void encode(const char* name, const Team& team);
  template <class Integer>
  bool encode_by_flags(std::span<const Integer> ids, const Team& team);
  template <class Key, class Column>
  void encode_by_hashing(const Column& ids, const Team& team);

  IdColumn column_;
  std::span<const Index> codes_;
  IdMap ids_;
  // Of the column's entries. Empty where looking an id up again costs less than remembering it.
  Array<Index> positions_;
};

/// The ids whose flag is set.
IdMap kept_ids(const IdMap& ids, std::span<const std::uint8_t> keep, const Team& team);

/// The ids of both. They count as given as integers if `old` does and the others all spell one.
IdMap joined_ids(const IdMap& old, const IdMap& fresh, const Team& team);

/// For each position in `from`, the position of the same id in `to`, or kUnknown.
Array<Index> translate(const IdMap& from, const IdMap& to, const Team& team);

/// Sets a flag that other threads may be setting too. Reading first keeps its cache line shared.
inline void raise_flag(std::uint8_t& flag, bool if_so = true) {
  if (__atomic_load_n(&flag, __ATOMIC_RELAXED) < static_cast<std::uint8_t>(if_so))
    __atomic_store_n(&flag, 1, __ATOMIC_RELAXED);
}

}  // namespace rankfold
