#include "train/fit.h"

#include <concepts>
#include <utility>

#include "support/require.h"

namespace rankfold {
namespace {

template <class Options>
void forget_start(Options& options) {
  if constexpr (std::derived_from<Options, FactorOptions>) {
    options.user_start = std::vector<float>();
    options.item_start = std::vector<float>();
    if (options.init == Init::kGiven) options.init = Init::kNormal;
  }
}

template <class Amount>
Model model_of(const Ratings& train, const Summary& summary, const AnyOptions& options,
               Amount RowTotal::* popularity) {
  Model model;
  model.options = without_start(options);
  model.user_ids = train.users;
  model.item_ids = train.items;
  model.ratings = train;
  model.counts_events = train.are_events;
  Array<float> amounts;
  for (const RowTotal& item : summary.items)
    amounts.push_back(static_cast<float>(item.*popularity));
  model.popularity = std::move(amounts);
  return model;
}

}  // namespace

AnyOptions without_start(AnyOptions options) {
  std::visit([](auto& chosen) { forget_start(chosen); }, options);
  return options;
}

Model fit(const Ratings& train, const AnyOptions& options, const FitContext& context) {
  const auto fit_with = [&]<class Options>(const Options& chosen) {
    if constexpr (std::same_as<Options, WtmfOptions>) {
      require(context.content != nullptr, "WTMF needs texts");
      return fit(*context.content, chosen, context);
    } else {
      return fit(train, chosen, context);
    }
  };
  return std::visit(fit_with, options);
}

Model rating_model(const Ratings& train, const Summary& summary, const AnyOptions& options,
                   bool clip) {
  Model model = model_of(train, summary, options, &RowTotal::count);
  model.mean = static_cast<float>(summary.mean);
  model.offset = static_cast<float>(summary.offset);
  if (clip) {
    model.lowest = summary.lowest;
    model.highest = summary.highest;
  }
  return model;
}

Model event_model(const Ratings& train, const Summary& summary, const AnyOptions& options) {
  Model model = model_of(train, summary, options, &RowTotal::weight);
  model.predicts_ratings = false;
  return model;
}

}  // namespace rankfold
