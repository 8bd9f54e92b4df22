#include "train/clustered.h"

#include <algorithm>
#include <concepts>

#include "data/encode_ids.h"
#include "data/sparse.h"
#include "support/require.h"

namespace rankfold {
namespace {

template <class Options>
constexpr bool kTakesShares =
    std::same_as<Options, SgdOptions> || std::same_as<Options, AlsOptions> ||
    std::same_as<Options, ImplicitAlsOptions>;

// Only a user's own member knows what the user has seen. Unknown users go to the first.
Ratings own_part(const Ratings& validation, const Ratings& share, bool only_relevant,
                 const Cluster& cluster, const Team& team) {
  const SparseMatrix& all = validation.by_user;
  const Array<Index> user_of = translate(validation.users, share.users, team);
  const auto [begin, end] = cluster.users()[cluster.member()];
  Array<std::uint8_t> is_own(all.size(), 0);
  for (Index row = 0; row < all.rows(); ++row) {
    if (const Index user = std::max(user_of[row], 0); user < begin || user >= end) continue;
    for (auto k = all.offsets[row]; k < all.offsets[row + 1]; ++k)
      is_own[k] = !only_relevant || all.values[k] > 0;
  }
  return select(validation, is_own, 1, team);
}

}  // namespace

Model fit_share(const Ratings& share, const AnyOptions& options, Network& network,
                const FitContext& context) {
  const Cluster cluster(network, share.by_user);
  FitContext own = context;
  Ratings validation;
  if (context.validation != nullptr) {
    const bool ranks = std::holds_alternative<ImplicitAlsOptions>(options);
    validation = Team::run(context, context.validation->size(), [&](const Team& team) {
      return own_part(*context.validation, share, ranks, cluster, team);
    });
    own.validation = &validation;
  }
  const auto fit_with = [&]<class Options>(const Options& chosen) -> Model {
    if constexpr (kTakesShares<Options>) return fit(share, chosen, cluster, own);
    throw std::invalid_argument(message(Options::kName, " cannot be fitted on a cluster"));
  };
  Model model = std::visit(fit_with, options);
  model.ratings.reset();
  // A share without rows has no ratings, and so passes for events.
  model.counts_events = cluster.total(share.are_events ? 0 : 1) == 0;
  return model;
}

}  // namespace rankfold
