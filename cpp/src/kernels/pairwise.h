#pragma once

#include "kernels/four_rows.h"
#include "kernels/functions.h"

namespace rankfold::kernels {
namespace {

/// Triples are measured a block at a time and then stepped, so that no step waits for its sigmoid.
template <class S>
class PairwisePass {
 public:
  PairwisePass(S shape, const PairwiseJob& job) : shape_(shape), job_(job) {}

  double run() const {
    double loss = 0;
    for (std::int64_t first = 0; first < job_.count; first += kTriplesAtOnce) {
      float doubts[kTriplesAtOnce];
      for (int k = 0; k < kTriplesAtOnce; k += 4)
        save(odds_against(job_.triples + first + k), doubts + k);
      double product = 1;  // Of 1 / sigmoid, which spares a logarithm for each.
      for (int k = 0; k < kTriplesAtOnce && first + k < job_.count; ++k) {
        const Triple& triple = job_.triples[first + k];
        prefetch((&triple)[kTriplesAtOnce]);
        step(triple, doubts[k] / (1 + doubts[k]));
        product *= 1 + doubts[k];
      }
      loss += __builtin_log(product);
    }
    return loss;
  }

 private:
  using V = typename S::Vector;
  static constexpr float kWidestMargin = 40;  // e^(40 * kTriplesAtOnce) fits in a double.

  RANKFOLD_INLINE void prefetch(const Triple& triple) const {
    __builtin_prefetch(shape_.row(job_.users, triple.user));
    __builtin_prefetch(shape_.row(job_.items, triple.liked));
    __builtin_prefetch(shape_.row(job_.items, triple.other));
  }

  // e^-margin for four triples.
  RANKFOLD_INLINE Float4 odds_against(const Triple* triples) const {
    V products[4] = {};
    Float4 margins;
    for (int j = 0; j < 4; ++j) {
      const V* const p = shape_.row(job_.users, triples[j].user);
      const V* const liked = shape_.row(job_.items, triples[j].liked);
      const V* const other = shape_.row(job_.items, triples[j].other);
      for (std::int64_t v = 0; v < shape_.vectors(); ++v)
        products[j] += p[v] * (liked[v] - other[v]);
      margins[j] = job_.biases[triples[j].liked] - job_.biases[triples[j].other];
    }
    margins += sums(products[0], products[1], products[2], products[3]);
    margins = margins > -kWidestMargin ? margins : Float4{} - kWidestMargin;
    return exponential(margins < kWidestMargin ? -margins : Float4{} - kWidestMargin);
  }

  RANKFOLD_INLINE void step(const Triple& triple, float doubt) const {
    V* const p = shape_.row(job_.users, triple.user);
    V* const liked = shape_.row(job_.items, triple.liked);
    V* const other = shape_.row(job_.items, triple.other);
    const float pull = triple.weight * doubt * job_.rate;
    const float keep = job_.keep;
    for (std::int64_t v = 0; v < shape_.vectors(); ++v) {
      const V old_p = p[v];
      const V old_liked = liked[v];
      const V old_other = other[v];
      const V push = pull * old_p;
      p[v] = keep * old_p + pull * (old_liked - old_other);
      liked[v] = keep * old_liked + push;
      other[v] = keep * old_other - push;
    }
    float* const biases = job_.biases;
    biases[triple.liked] = job_.bias_keep * biases[triple.liked] + job_.bias_share * pull;
    biases[triple.other] = job_.bias_keep * biases[triple.other] - job_.bias_share * pull;
  }

  S shape_;
  PairwiseJob job_;
};

double step_pairwise(const PairwiseJob& job) {
  return with_shape(job.stride, [&](auto shape) { return PairwisePass(shape, job).run(); });
}

}  // namespace
}  // namespace rankfold::kernels
