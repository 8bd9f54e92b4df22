#pragma once

#include "kernels/lanes.h"

namespace rankfold::kernels {
namespace {

/// Steps four rows at a time, one in each lane. The plain case has neither biases nor weights.
template <bool kPlain, class Layout>
class DescentPass {
 public:
  DescentPass(Layout layout, const DescentJob& job) : layout_(layout), job_(job) {}

  DescentResult run() const {
    DescentResult result{};
    for (std::int64_t slice = job_.first_slice; slice < job_.end_slice; ++slice)
      step(slice, result);
    return result;
  }

 private:
  using View = typename Layout::View;
  using Sum = typename Layout::Sum;

  // Calls visit(column, the other side's rows, weigh), where weigh(x) is w x, and 0 for no rating.
  RANKFOLD_INLINE void for_each_column(std::int64_t slice, const auto& visit) const {
    for (std::int64_t c = job_.offsets[slice]; c < job_.offsets[slice + 1]; ++c) {
      const Column& column = job_.columns[c];
      layout_.prefetch(job_.other.factors, job_.columns[c + kColumnsReadAhead].others);
      visit(column, layout_.view(job_.other.factors, column.others), [&](Float4 x) {
        if (kPlain) return x;  // Without biases, the blank row's error is 0 already.
        if (job_.weights != nullptr) return x * load<Float4>(job_.weights + 4 * c);
        return load<Int4>(column.others) != job_.blank ? x : Float4{};
      });
    }
  }

  RANKFOLD_INLINE void step(std::int64_t slice, DescentResult& result) const {
    const auto first = static_cast<std::int32_t>(4 * slice);
    const std::int32_t rows[4] = {first, first + 1, first + 2, first + 3};
    const View own = layout_.view(job_.own.factors, rows);
    const auto biases = load<Float4>(job_.own.biases + first);

    Sum gradient;  // Downhill, and halved.
    layout_.assign(gradient, Float4{} - job_.penalty, own);
    Float4 bias_gradient = -job_.bias_penalty * biases;
    Float4 squared_errors{};
    for_each_column(slice, [&](const Column& column, const View& others, const auto& weigh) {
      Float4 errors = load<Float4>(column.ratings) - layout_.dots(own, others);
      if (!kPlain) errors -= gather(job_.other.biases, column.others) + biases;
      const Float4 pulls = weigh(errors);
      layout_.add(gradient, pulls, others);
      if (!kPlain) bias_gradient += pulls;
      squared_errors += pulls * errors;
    });

    const Float4 rates =
        job_.rate > 0 ? Float4{} + job_.rate : best_rates(slice, gradient, bias_gradient);
    Sum& next = gradient;
    layout_.assign(next, rates, gradient);
    layout_.add(next, Float4{} + 1, own);
    layout_.store(next, job_.next_factors, rows);
    const Float4 next_biases = biases + rates * job_.bias_share * bias_gradient;
    save(next_biases, job_.next_biases + first);

    result.errors_before += sum(squared_errors);
    result.penalty_after += sum(job_.penalty * layout_.dots(next, next) +
                                job_.bias_penalty * next_biases * next_biases);
  }

  // Along a direction d a row's objective is a parabola, lowest at a step of
  //   (gradient . d) / (sum w (other . d)^2 + penalty |d|^2)
  RANKFOLD_INLINE Float4 best_rates(std::int64_t slice, const Sum& gradient,
                                    Float4 bias_gradient) const {
    const Float4 bias_direction = job_.bias_share * bias_gradient;
    const Float4 lengths = layout_.dots(gradient, gradient);
    Float4 curvatures =
        job_.penalty * lengths + job_.bias_penalty * bias_direction * bias_direction;
    for_each_column(slice, [&](const Column& /*column*/, const View& others, const auto& weigh) {
      const Float4 changes = layout_.dots(gradient, others) + bias_direction;
      curvatures += weigh(changes) * changes;
    });
    return curvatures > 0 ? (lengths + bias_gradient * bias_direction) / curvatures : Float4{};
  }

  Layout layout_;
  DescentJob job_;
};

DescentResult descend(const DescentJob& job) {
  return with_layout(job.rank, job.stride, [&]<class Layout>(Layout layout) {
    if (job.bias_share == 0 && job.weights == nullptr)
      return DescentPass<true, Layout>(layout, job).run();
    return DescentPass<false, Layout>(layout, job).run();
  });
}

}  // namespace
}  // namespace rankfold::kernels
