#include <algorithm>
#include <array>

#include "rankfold/model.h"
#include "support/require.h"
#include "support/team.h"

namespace rankfold {
namespace {

// Each row's factors, followed by tail(its bias).
template <class Tail>
Array<float> vectors_of(const Model& model, const Parameters& side, const Tail& tail,
                        const Execution& execution) {
  require(!model.neighbourhood,
          "a nearest-neighbour model's scores are not inner products of vectors");
  const int rank = side.factors.rank();
  const std::int64_t width = rank + 2;
  const std::int64_t rows = side.factors.rows();
  return Team::run(execution, rows * width, [&](const Team& team) {
    Array<float> vectors(rows * width);
    team.parallel_for(Cuts::every(kGrain / width, rows), [&](auto begin, auto end) {
      for (auto row = begin; row < end; ++row) {
        std::ranges::copy(tail(side.biases[row]),
                          std::copy_n(side.factors.row(row), rank, &vectors[row * width]));
      }
    });
    return vectors;
  });
}

}  // namespace

Array<float> user_vectors(const Model& model, const Execution& execution) {
  const auto tail = [&](float bias) { return std::array{1.0F, model.offset + bias}; };
  return vectors_of(model, model.users, tail, execution);
}

Array<float> item_vectors(const Model& model, const Execution& execution) {
  return vectors_of(
      model, model.items, [](float bias) { return std::array{bias, 1.0F}; }, execution);
}

}  // namespace rankfold
