#include "content/nearest.h"

#include <algorithm>
#include <vector>

#include "data/sparse.h"
#include "serve/search.h"

namespace rankfold {

SparseMatrix nearest(const SharedFactors& queries, const SharedFactors& candidates, int count,
                     const Team& team) {
  constexpr std::int64_t kTask = 256;
  const bool are_same = queries.row(0) == candidates.row(0);
  const Catalogue catalogue({Array<float>(candidates.rows(), 0), candidates}, 0, team);
  const Eligible all(catalogue, {}, {}, team);
  std::vector<std::vector<Listed>> lists(queries.rows());
  team.parallel_for(Cuts::every(kTask, queries.rows()), [&](auto begin, auto end) {
    Search search(catalogue, all, count, end - begin);
    std::vector<Index> selves(search.batch());
    for (auto first = begin; first < end; first += search.batch()) {
      std::vector<Seeker> seekers;
      for (std::int64_t k = 0; k < std::min(search.batch(), end - first); ++k) {
        selves[k] = static_cast<Index>(first + k);
        seekers.push_back({queries.row(first + k), {&selves[k], are_same ? 1U : 0U}});
      }
      search.run(seekers, team);
      for (std::int64_t k = 0; k < std::ssize(seekers); ++k) {
        std::vector<Listed>& list = lists[first + k];
        float total = 0;
        for (const Ranked slot : search.list(k)) {
          if (slot.score() <= 0) break;
          list.push_back({catalogue.item_at(slot.position()), slot.score()});
          total += slot.score();
        }
        for (Listed& near : list) near.score /= total;
      }
    }
  });
  return matrix_of(lists, catalogue.size(), team);
}

}  // namespace rankfold
