#include "serve/neighbours.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <utility>

#include "serve/ranked.h"

namespace rankfold {
namespace {

// Calls visit(a's value, b's value, index) for each index that both have. It halves its way to each
// of the shorter's in the longer, without branches, so that the searches overlap.
void for_each_shared(const SparseRow& a, const SparseRow& b, const auto& visit) {
  const bool a_leads = a.indices.size() <= b.indices.size();
  const std::span<const Index> few = a_leads ? a.indices : b.indices;
  const std::span<const Index> many = a_leads ? b.indices : a.indices;
  constexpr std::size_t kAtOnce = 8;
  for (std::size_t first = 0; first < few.size(); first += kAtOnce) {
    std::array<Index, kAtOnce> wanted;
    for (std::size_t j = 0; j < kAtOnce; ++j)
      wanted[j] = first + j < few.size() ? few[first + j] : kUnknown;
    std::array<std::size_t, kAtOnce> places{};
    for (std::size_t size = many.size(); size > 1; size -= size / 2) {
      for (std::size_t j = 0; j < kAtOnce; ++j)
        places[j] += (many[places[j] + size / 2] <= wanted[j]) * (size / 2);
    }
    for (std::size_t j = 0; j < kAtOnce; ++j) {
      if (many[places[j]] != wanted[j]) continue;
      visit(a.values[a_leads ? first + j : places[j]], b.values[a_leads ? places[j] : first + j],
            wanted[j]);
    }
  }
}

}  // namespace

template <class Terms, class Visit>
void Tally::sweep(const SparseRow& row, const SparseMatrix& matrix, const Terms& terms,
                  const Visit& visit, const Team& team, float fewest) {
  sums_.resize(std::max(sums_.size(), std::size_t{4} * matrix.columns), 0);
  const auto add_terms = kernels::active().add_terms;
  std::int64_t work = 0;
  for (std::size_t k = 0; k < row.indices.size(); ++k) {
    if (k % 1024 == 1023) team.poll();
    const SparseRow named = matrix.row(row.indices[k]);
    add_terms(terms(row.values[k]), named.indices.data(), named.values.data(),
              std::ssize(named.indices), sums_.data());
    work += std::ssize(named.indices);
  }

  const auto sums_of = [sums = sums_.data()](Index column) {
    return sums + std::size_t{4} * column;
  };
  if (4 * work < matrix.columns) {
    for (const Index named : row.indices) {
      for (const Index column : matrix.row(named).indices) {
        if (sums_of(column)[3] >= fewest) visit(column, sums_of(column));
        std::fill_n(sums_of(column), 4, 0.0F);
      }
    }
    return;
  }
  // They are listed first, since a branch on the count would be the toss of a coin.
  met_.resize(std::max(met_.size(), matrix.columns + std::size_t{1}));
  Index* last = met_.data();
  for (Index column = 0; column < matrix.columns; ++column) {
    *last = column;
    last += sums_of(column)[3] >= fewest;
  }
  for (const Index column : std::span(met_.data(), last)) visit(column, sums_of(column));
  std::fill(sums_of(0), sums_of(matrix.columns), 0.0F);
}

NeighbourIndex::NeighbourIndex(const Model& model, const Team& team)
    : settings_(*model.neighbourhood),
      item_biases_(model.items.biases),
      offset_(model.offset),
      spread_(model.fold_in.spread),
      are_events_(!model.predicts_ratings),
      by_user_(residuals(model.ratings->by_user, model.users.biases, team)),
      by_item_(transpose(by_user_, team).finish()) {
  settings_.index = nullptr;
}

SparseMatrix NeighbourIndex::residuals(const SparseMatrix& ratings,
                                       std::span<const float> user_biases, const Team& team) const {
  const auto counts = [&](std::int64_t k) {
    return ratings.weight(k) > 0 && (!are_events_ || ratings.values[k] > 0);
  };
  SparseDraft left{ratings.columns};
  for (Index user = 0; user < ratings.rows(); ++user) {
    std::int64_t count = 0;
    for (auto k = ratings.offsets[user]; k < ratings.offsets[user + 1]; ++k) count += counts(k);
    left.offsets.push_back(left.size() + count);
  }
  left.allocate(true, false);
  team.parallel_for(row_cuts(ratings, 2), [&](auto begin, auto end) {
    for (auto user = begin; user < end; ++user) {
      for (auto k = ratings.offsets[user], to = left.offsets[user]; k < ratings.offsets[user + 1];
           ++k) {
        if (!counts(k)) continue;
        const Index item = left.indices[to] = ratings.indices[k];
        const double residual =
            ratings.values[k] - offset_ - user_biases[user] - item_biases_[item];
        left.values[to++] = are_events_ ? 1 : static_cast<float>(residual / spread_);
      }
    }
  });
  return left.finish();
}

// The sums are those of x y, x^2, y^2 and 1 over what two rows have in common.
void NeighbourIndex::similar(Role role, const SparseRow& residuals, Tally& tally,
                             std::vector<Listed>& found, const Team& team) const {
  const SparseMatrix& rows = by_role(role);
  const auto terms = [](float x) {
    return kernels::Terms{{0, x * x, 0, 1}, {x, 0, 0, 0}, {0, 0, 1, 0}};
  };
  const float shrinkage = settings_.shrinkage;
  const auto length = static_cast<float>(residuals.indices.size());
  const SparseMatrix& columns = role == Role::kUser ? by_item_ : by_user_;
  std::int64_t most = 0;
  for (const Index column : residuals.indices) most += columns.length(column);
  found.resize(std::min<std::int64_t>(most, rows.rows()) + 1);
  Listed* last = found.data();
  const auto keep = [&](Index other, const float* sums) {
    const float similarity =
        are_events_
            ? sums[3] / (std::sqrt(length * static_cast<float>(rows.length(other))) + shrinkage)
            : sums[0] * (sums[3] - 1) / (std::sqrt(sums[1] * sums[2]) * (sums[3] - 1 + shrinkage));
    *last = {other, std::min(similarity, 1.0F)};
    last += similarity > 0;
  };
  tally.sweep(residuals, columns, terms, keep, team, are_events_ ? 1 : 2);
  found.resize(last - found.data());
}

void NeighbourIndex::nearest(Role role, const SparseRow& residuals, Index self, Tally& tally,
                             std::vector<Listed>& found, const Team& team) const {
  similar(role, residuals, tally, found, team);
  std::erase_if(found, [&](Listed other) { return other.item == self; });
  keep_best(found, settings_.count);
}

float NeighbourIndex::pull_of(float weighted, float weight) const {
  if (are_events_) return weighted;
  return weight > 0 ? static_cast<float>(spread_ * weighted / (weight + settings_.damping)) : 0;
}

float NeighbourIndex::pull(Index user, Index item) const {
  float weighted = 0;
  float weight = 0;
  for_each_shared(neighbours().row(settings_.of_users ? user : item),
                  settings_.of_users ? by_item_.row(item) : by_user_.row(user),
                  [&](float similarity, float residual, Index /*neighbour*/) {
                    weighted += similarity * residual;
                    weight += similarity;
                  });
  return pull_of(weighted, weight);
}

std::vector<Listed> NeighbourIndex::parts(Index user, Index item) const {
  std::vector<Listed> found;
  float weight = 0;
  for_each_shared(neighbours().row(item), by_user_.row(user),
                  [&](float similarity, float residual, Index neighbour) {
                    found.push_back({neighbour, similarity * residual});
                    weight += similarity;
                  });
  for (Listed& part : found) part.score = pull_of(part.score, weight);
  return found;
}

// The sums are those of similarity times residual, and of similarity.
void NeighbourIndex::pulls(Index user, const SparseRow& residuals, Tally& tally,
                           std::vector<Listed>& found, const Team& team) const {
  const auto keep = [&](Index item, const float* sums) {
    found.push_back({item, pull_of(sums[0], sums[1])});
  };
  if (!settings_.of_users) {
    found.clear();
    const auto terms = [](float residual) {
      return kernels::Terms{{0, 0, 0, 1}, {residual, 1, 0, 0}, {}};
    };
    return tally.sweep(residuals, followers_, terms, keep, team);
  }
  SparseMatrix visitors;
  if (user == kUnknown) {
    nearest(Role::kUser, residuals, kUnknown, tally, found, team);
    visitors = matrix_of({&found, 1}, by_user_.rows(), team);
  }
  found.clear();
  const auto terms = [](float similarity) {
    return kernels::Terms{{0, similarity, 0, 1}, {similarity, 0, 0, 0}, {}};
  };
  tally.sweep(user == kUnknown ? visitors.row(0) : neighbours().row(user), by_user_, terms, keep,
              team);
}

void NeighbourIndex::renew(std::span<const Index> rows, const Team& team) {
  const SparseMatrix& old = neighbours();
  if (!rows.empty()) {
    std::vector<std::vector<Listed>> lists(old.rows());
    for (Index row = 0; row < old.rows(); ++row) {
      for (auto k = old.offsets[row]; k < old.offsets[row + 1]; ++k)
        lists[row].push_back({old.indices[k], old.values[k]});
    }
    // A task first clears sums for every row, so it must be long enough to pay for that.
    team.parallel_for(Cuts::every(std::max(old.rows() / 256, 16), std::ssize(rows)),
                      [&](auto begin, auto end) {
                        Tally tally;
                        std::vector<Listed> found;
                        for (const Index row : rows.subspan(begin, end - begin)) {
                          team.poll();
                          nearest(role(), residuals_of(role(), row), row, tally, found, team);
                          lists[row] = found;
                        }
                      });
    settings_.nearest = matrix_of(lists, old.columns, team);
  }
  if (!settings_.of_users) followers_ = transpose(neighbours(), team).finish();
}

void index_neighbours(Model& model, std::span<const Index> rows, const Team& team) {
  const auto index = std::make_shared<NeighbourIndex>(model, team);
  index->renew(rows, team);
  model.neighbourhood->nearest = index->neighbours();
  model.neighbourhood->index = index;
}

}  // namespace rankfold
