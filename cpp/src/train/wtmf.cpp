// The texts alone, as a model whose users are the words.
#include "content/items.h"
#include "content/text_level.h"
#include "rankfold/train.h"
#include "support/require.h"

namespace rankfold {

Model fit(const Content& texts, const WtmfOptions& options, const Execution& execution) {
  validate(options);
  require(texts.words.has_value(), "WTMF takes texts, not vectors");
  return Team::run(execution, cost_of(texts), [&](const Team& team) {
    Model model;
    model.options = options;
    model.predicts_ratings = false;
    model.fold_in.target = FoldInRule::Target::kLinearCount;
    ContentLevel& level =
        model.content.emplace(learn_text_level(texts, options, model.history, team));
    level.use = ContentLevel::Use::kVector;
    model.user_ids = *level.words;
    model.item_ids = texts.items;
    model.users = {Array<float>(level.words->size(), 0), level.word_vectors};
    model.items = share(describe(model, texts, team));
    model.popularity = model.items.biases;
    return model;
  });
}

}  // namespace rankfold
