#include "serve/catalogue.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "serve/ranked.h"

namespace rankfold {
namespace {

using kernels::kPanelItems;

constexpr float kNever = -std::numeric_limits<float>::infinity();

}  // namespace

float generous_norm(const float* vector, int rank) {
  constexpr double kMargin =
      1 + kernels::kMaxStride * double{std::numeric_limits<float>::epsilon()};
  const auto square = [](double x) { return x * x; };
  return static_cast<float>(
      kMargin * std::sqrt(std::transform_reduce(vector, vector + rank, 0.0, std::plus(), square)));
}

Catalogue::Catalogue(const Parameters& items, float usual_norm, const Team& team)
    : rank_(items.factors.rank()),
      items_(items.biases.size()),
      slots_(size()),
      ceilings_((size() + kPanelItems - 1) / kPanelItems, {kNever, 0}) {
  const Shared<float>& biases = items.biases;
  const SharedFactors& factors = items.factors;
  Array<float> norms(size());
  Array<Ranked> order(size());
  team.parallel_for(Cuts::every(kGrain / (rank_ + 1), size()), [&](auto begin, auto end) {
    for (auto item = static_cast<Index>(begin); item < end; ++item) {
      norms[item] = generous_norm(factors.row(item), rank_);
      order[item] = {biases[item] + usual_norm * norms[item], item};
    }
  });
  std::sort(order.begin(), order.end());

  panels_.resize(panels() * panel_floats());
  team.parallel_for(Cuts::every(kGrain / panel_floats(), panels()), [&](auto begin, auto end) {
    for (auto index = begin; index < end; ++index) {
      float* const panel = panels_.data() + index * panel_floats();
      std::fill_n(panel, panel_floats(), 0.0F);
      std::fill_n(panel, kPanelItems, kNever);
      Ceiling& ceiling = ceilings_[index];
      for (int column = 0; column < kPanelItems && index * kPanelItems + column < size();
           ++column) {
        const auto slot = static_cast<Index>(index * kPanelItems + column);
        const Index item = order[slot].position();
        items_[slot] = item;
        slots_[item] = slot;
        panel[column] = biases[item];
        for (int k = 0; k < rank_; ++k)
          panel[(k + 1) * kPanelItems + column] = factors.row(item)[k];
        ceiling = {std::max(ceiling.bias, biases[item]), std::max(ceiling.norm, norms[item])};
      }
    }
  });
  std::partial_sum(ceilings_.rbegin(), ceilings_.rend(), ceilings_.rbegin(),
                   [](Ceiling a, Ceiling b) {
                     return Ceiling{std::max(a.bias, b.bias), std::max(a.norm, b.norm)};
                   });
}

}  // namespace rankfold
