// The mean of the samples' scores, as one factor model of bounded rank.
//
// The mean of products is not the product of means: the factors turn as the chain runs, and the
// weak ones come and go. So only a few samples in a row are averaged as they are. Those groups are
// stacked side by side, and the stack is cut back to its strongest directions.
#pragma once

#include <span>
#include <vector>

#include "rankfold/model.h"
#include "solve/side.h"
#include "solve/summary.h"

namespace rankfold {

class SampleMean {
 public:
  SampleMean(const Summary& summary, int group_size, int kept_rank, const Team& team);

  /// Rows are as in Chain.
  void add(const Factors& users, const Factors& items, bool restarts);

  /// On each side the usual row is all zeros. Returns the score of the two together.
  double export_to(Side& users, Side& items) const;
  /// Without the noises. The model has the parameters of export_to(), in its own units.
  Uncertainty doubts(const Model& model) const;

 private:
  // Sums over the samples.
  struct Stack {
    Side users;
    Side items;
    int samples = 0;
    double constant = 0;
  };

  struct Rows {
    std::vector<float> shares;  // Of all ratings.
    Factors group{};            // The sum of its samples.
    Factors earlier{};          // The sample before it.
    std::vector<double> doubts{};
  };

  Stack with_group() const;
  void measure_doubts(const Factors& users, const Factors& items);

  const Team& team_;
  int group_size_;
  int kept_rank_;
  Rows users_;
  Rows items_;
  Stack stack_;
  int in_group_ = 0;
  int measurements_ = 0;
};

}  // namespace rankfold
