// The nearest users, or items, by the cosine of their factors.
#pragma once

#include <vector>

#include "serve/ranker.h"

namespace rankfold {

class Neighbours {
 public:
  Neighbours(IdMap ids, SharedFactors factors, const Team& team);

  std::vector<Listed> nearest(Index row, const Query& query, const Team& team) const;

 private:
  IdMap ids_;
  SharedFactors factors_;
  Catalogue directions_;
};

}  // namespace rankfold
