#include "serve/checks.h"

#include <algorithm>

#include "data/encode_ids.h"
#include "rankfold/errors.h"
#include "support/require.h"

namespace rankfold {
namespace {

UnknownIdError unknown_id(const char* kind, const auto& id) {
  const std::string shown = message(id).substr(0, kMaxIdBytes);
  return UnknownIdError(message("unknown ", kind, " '", shown, "': it has no training rating"));
}

}  // namespace

Index position_of(Id id, const IdMap& known, const char* kind, Unknown unknown) {
  const auto find = [&](auto given) {
    const Index position = known.find(given);
    if (position == kUnknown && unknown == Unknown::kError) throw unknown_id(kind, given);
    return position;
  };
  return std::visit(find, id);
}

Array<Index> positions_of(const IdColumn& ids, const IdMap& known, const char* kind,
                          Unknown unknown, const Team& team) {
  Array<Index> positions(length(ids));
  team.parallel_for(Cuts::every(kGrain, std::ssize(positions)), [&](auto begin, auto end) {
    known.find(ids, begin, std::span(positions).subspan(begin, end - begin));
  });
  if (unknown == Unknown::kError && std::ranges::count(positions, kUnknown) > 0)
    require_known(known, ids, kind, team);
  return positions;
}

void require_known(const IdMap& known, const IdMap& asked, const char* kind, const Team& team) {
  const Array<Index> positions = translate(asked, known, team);
  const auto missing = std::ranges::find(positions, kUnknown);
  if (missing == positions.end()) return;
  throw unknown_id(kind, asked.spell(static_cast<Index>(missing - positions.begin())));
}

void require_known(const IdMap& known, const IdColumn& asked, const char* kind, const Team& team) {
  require_known(known, EncodedColumn(asked, kind, team).ids(), kind, team);
}

void require_ratings(const Model& model, bool are_rated, const char* otherwise) {
  require(are_rated || !model.predicts_ratings || model.counts_events,
          "this model learns from ratings, but ", otherwise);
}

const Ratings& ratings_of(const Model& model, const char* call) {
  require(model.ratings.has_value(), call,
          " needs the model's ratings, but it was saved without them or fitted on a cluster");
  return *model.ratings;
}

}  // namespace rankfold
