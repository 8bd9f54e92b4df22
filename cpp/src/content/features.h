// From an item's content to numbers: TF-IDF, or its vector in standard units.
#pragma once

#include "rankfold/content.h"
#include "support/team.h"

namespace rankfold {

/// A level with its vocabulary, scales and centres set, and no more.
ContentLevel learn_features(const Content& content, int max_words, const Team& team);

/// Refuses content of another kind or width than the level learned from.
void require_like(const ContentLevel& level, const Content& content);

/// A row for each item. A text's has length 1, and lacks the words that the level does not know.
/// Vectors' have a mean of 0 and a mean square length of 1.
SparseMatrix features_of(const ContentLevel& level, const Content& content, const Team& team);

}  // namespace rankfold
