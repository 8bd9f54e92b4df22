// What is known of items and users apart from their ratings: words, or vectors of the app's own.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "rankfold/execution.h"
#include "rankfold/ids.h"
#include "rankfold/model.h"
#include "rankfold/ratings.h"

namespace rankfold {

/// Cheap to copy.
struct Content {
  IdMap items;
  std::optional<IdMap> words;  ///< The columns. Unset for vectors.
  SparseMatrix values;         ///< A row for each item: its words' counts, or its vector.
};

/// The columns of a table of users, or of items, by name. A category is a text of one word, a list
/// of tags is one of several, and a number is a vector of width 1. A gap is an id left out.
using Features = std::map<std::string, Content>;

inline constexpr int kMaxFeatures = 256;

/// Text k belongs to items[k], and is words[offsets[k], offsets[k + 1]). It may be empty, and an
/// item may have several. The app cuts texts into words; docs/content.md says how Python does.
Content content_of_words(const IdColumn& items, std::span<const std::int64_t> offsets,
                         const IdColumn& words, const Execution& execution = {});

/// Rows of `width` finite numbers, end to end, one for each item.
Content content_of_vectors(const IdColumn& items, std::span<const float> values, int width,
                           const Execution& execution = {});

/// The bias and the factors that a model gives each of content.items from its content alone.
/// The model must have been fitted with content of the same kind.
Parameters describe(const Model& model, const Content& content, const Execution& execution = {});

/// The model with these items in it too. One that it has already takes the new content, as far as
/// its ratings let it, unless ContentLevel::was_fitted: its content would then count twice.
Model add_items(const Model& model, const Content& content, const Execution& execution = {});

/// For a model that was fitted with features, of which these are some. Those who have ratings
/// already stay as they are.
Model add_users(const Model& model, const Features& features, const Execution& execution = {});
Model add_items(const Model& model, const Features& features, const Execution& execution = {});

}  // namespace rankfold
