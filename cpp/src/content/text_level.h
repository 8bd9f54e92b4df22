// Weighted textual matrix factorization (Guo and Diab 2012): texts and words as vectors whose
// products match the TF-IDF, with a small weight on each word that a text lacks.
#pragma once

#include <vector>

#include "rankfold/content.h"
#include "support/team.h"

namespace rankfold {

/// A level with features and, for texts, word vectors. Appends each epoch to `history`.
ContentLevel learn_text_level(const Content& content, const WtmfOptions& options,
                              std::vector<Epoch>& history, const Team& team);

/// For each item, its text's vector, solved exactly from the words'; or else its own vector.
Factors vectors_of(const ContentLevel& level, const Content& content, const Team& team);

}  // namespace rankfold
