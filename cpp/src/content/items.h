// Items' parameters from their content, for a call that has its threads already.
#pragma once

#include <span>

#include "rankfold/content.h"
#include "solve/side.h"

namespace rankfold {

Side describe(const Model& model, const Content& content, const Team& team);

/// Refuses content that is about none of those who have ratings.
void require_overlap(const IdMap& rated, const IdMap& described, const char* kind, const char* what,
                     const Team& team);

/// The model with a new prior for each of `items`, which rise, and this penalty for all. Each moves
/// as its fold-in does: an unrated one all the way.
Model with_priors(Model model, std::span<const Index> items, const Side& priors,
                  FoldInRule::Penalty penalty, const Team& team);

Model add_items(const Model& model, const Content& content, const Team& team);

/// For choosing threads.
inline std::int64_t cost_of(const Content& content) { return 64 * content.values.size(); }

}  // namespace rankfold
