// One fit on several machines. Each member holds the ratings of a range of users, its share, and
// runs the same trainer as one machine would. docs/cluster.md has the design.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "rankfold/ratings.h"
#include "rankfold/train.h"

namespace rankfold {

/// How the members reach each other. It is called on the calling thread only, and may throw.
class Network {
 public:
  virtual ~Network() = default;

  virtual int members() const = 0;
  /// This one's number, from 0.
  virtual int member() const = 0;
  /// To any member, this one too. It may not wait for that to call receive(), nor keep `bytes`.
  virtual void send(int to, std::span<const std::byte> bytes) = 0;
  /// Waits for the oldest message from that member, which has just this size.
  virtual void receive(int from, std::span<std::byte> bytes) = 0;
};

/// The distinct ids of a column, and each row's position among them.
struct CodedIds {
  IdMap ids;
  Array<Index> positions;
  Array<std::int64_t> counts;  ///< Each id's rows.
};

/// The users and the items of a part of a table. It checks the cells as build_ratings does.
std::pair<CodedIds, CodedIds> code_rows(const Columns& columns, const Execution& execution = {});

/// The ids of both. They count as given as text if either's do.
IdMap join(const IdMap& first, const IdMap& second, const Execution& execution = {});

/// Rows with positions for ids. As in Columns, the last three may be empty.
struct CodedRows {
  Array<Index> users;
  Array<Index> items;
  Array<float> ratings;
  Array<double> times;
  Array<float> weights;
};

/// From positions among a part's ids to positions among the whole table's, or kUnknown.
struct Translation {
  std::span<const Index> users;
  std::span<const Index> items;
};

/// Translates rows that have only codes, and gives share k those whose user is from bounds[k] up to
/// bounds[k + 1], in their order. Rows with an unknown id are left out.
std::vector<CodedRows> deal(const Columns& rows, const Translation& translation,
                            std::span<const std::int64_t> bounds, const Execution& execution = {});

/// Ratings under the ids of the whole table, from rows that have only codes: positions among those
/// ids. There may be no rows at all. Times settle repeated pairs, and are not kept.
BuildResult build_share(const IdMap& users, const IdMap& items, const Columns& rows,
                        Duplicates duplicates = Duplicates::kDefault,
                        const Execution& execution = {});

/// Every member calls this with the same options and validation set, and with users who all come
/// after those of the members before it. Each gets the whole model, without Model::ratings.
///
/// It takes SgdOptions, AlsOptions and ImplicitAlsOptions, and any start but Init::kSvd.
Model fit_share(const Ratings& share, const AnyOptions& options, Network& network,
                const FitContext& context = {});

}  // namespace rankfold
