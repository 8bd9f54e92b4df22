#include "train/with_content.h"

#include <vector>

#include "content/items.h"
#include "content/text_level.h"
#include "support/require.h"

namespace rankfold {

ContentLevel text_level_of(const Content& content, const TextOptions& options, std::uint64_t seed,
                           const Team& team) {
  WtmfOptions lower;
  lower.seed = seed;
  lower.rank = options.text_rank;
  lower.epochs = options.text_epochs;
  lower.reg = options.text_reg;
  lower.missing_weight = options.missing_weight;
  lower.max_words = options.max_words;
  std::vector<Epoch> unused;
  return learn_text_level(content, lower, unused, team);
}

void require_overlap(const Ratings& train, const Content& content, const Execution& execution) {
  require(content.items.size() > 0, "the item texts or vectors are empty");
  Team::run(execution, 0, [&](const Team& team) {
    require_overlap(train.items, content.items, "item", "a text or a vector", team);
    return true;
  });
}

}  // namespace rankfold
