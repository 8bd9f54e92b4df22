#pragma once

#include "kernels/four_rows.h"

namespace rankfold::kernels {
namespace {

template <class S>
class SgdPass {
 public:
  SgdPass(S shape, const SgdJob& job) : shape_(shape), job_(job) {}

  RANKFOLD_INLINE double run() {
    // Two quads are in flight: one whose step is known, and one whose error is being reduced.
    const Quad* const quads = job_.quads;
    Float4 now = job_.count > 0 ? settle(0, dots(quads[0])) : Float4{};
    Float4 next = job_.count > 1 ? settle(1, dots(quads[1])) : Float4{};
    std::int64_t t = 0;
    for (; t + 2 < job_.count; ++t) {
      job_.is_cached ? prefetch_starts(t) : prefetch_whole(quads[t + kQuadsReadAhead]);
      pull_user(quads[t]);
      const Float4 ahead = step_and_dot(quads[t], now, quads[t + 2]);
      now = next;
      next = settle(t + 2, ahead);
    }
    for (; t < job_.count; ++t, now = next) {
      pull_user(quads[t]);
      step_and_dot(quads[t], now, quads[t]);
    }
    return sum(squared_errors_);
  }

 private:
  using V = typename S::Vector;

  RANKFOLD_INLINE Float4 dots(const Quad& quad) const {
    return row_dots(shape_, OneRow<V>{shape_.row(job_.users, quad.user)},
                    FourRows<S>(shape_, job_.items, quad.items));
  }

  // From memory, one line that is not asked for early costs more than the whole step.
  RANKFOLD_INLINE void prefetch_whole(const Quad& quad) const {
    const auto fetch = [&](const float* rows, const RowState* states, std::int64_t row) {
      __builtin_prefetch(states + row);
      for (std::int64_t at = 0; at < shape_.floats(); at += 16)
        __builtin_prefetch(rows + row * shape_.floats() + at);
    };
    for (const std::int32_t item : quad.items) fetch(job_.items, job_.item_states, item);
    fetch(job_.users, job_.user_states, quad.user);
  }

  // From the cache, the first line of each row is enough: the hardware fetches the rest.
  RANKFOLD_INLINE void prefetch_starts(std::int64_t t) const {
    if (shape_.floats() < 16) return;
    for (const std::int32_t item : job_.quads[t + 5].items) {
      __builtin_prefetch(shape_.row(job_.items, item));
    }
    // A user has several quads in a row, so taking the lines in turn fetches most of the row.
    const std::int64_t line = t % 4 * 16 < shape_.floats() ? t % 4 * 16 : 0;
    __builtin_prefetch(job_.users + job_.quads[t + kQuadsReadAhead].user * shape_.floats() + line);
  }

  RANKFOLD_INLINE void pull_user(const Quad& quad) const {
    if (job_.user_pulls == nullptr) return;
    V* const p = shape_.row(job_.users, quad.user);
    const V* const pull = shape_.row(job_.user_pulls, quad.user);
    for (std::int64_t k = 0; k < shape_.vectors(); ++k) p[k] += pull[k];
  }

  // Turns a quad's dot products into errors, steps its biases, and returns the multipliers for
  // the step of its stored factors.
  RANKFOLD_INLINE Float4 settle(std::int64_t t, Float4 stored_dots) {
    const Quad& quad = job_.quads[t];
    RowState& user = job_.user_states[quad.user];
    RowState* items[4];
    Float4 states[4];
    for (int j = 0; j < 4; ++j) {
      items[j] = &job_.item_states[quad.items[j]];
      states[j] = load<Float4>(items[j]);
    }
    transpose(states);
    const auto [biases, gains, keeps, bias_keeps] = states;

    const Float4 both_gains = gains * user.gain;
    const Float4 errors =
        load<Float4>(quad.ratings) - biases - both_gains * stored_dots - user.bias;
    Float4 pulls = gains != 0 ? errors : Float4{};
    if (job_.weights == nullptr) {
      squared_errors_ += pulls * errors;
    } else {
      const auto weights = load<Float4>(job_.weights + 4 * t);
      squared_errors_ += weights * pulls * errors;
      pulls *= weights < job_.heaviest ? weights : Float4{} + job_.heaviest;
    }

    user.bias = user.bias_keep * user.bias + job_.bias_rate * user.gain * user.gain * sum(pulls);
    const Float4 new_biases = bias_keeps * biases + job_.bias_rate * gains * gains * pulls;
    for (int j = 0; j < 4; ++j) items[j]->bias = new_biases[j];
    return job_.rate * both_gains * pulls;
  }

  // Steps one quad's factors and takes a later quad's dot products in the same loop: the first is
  // bound by arithmetic and the second by cache misses, so they overlap. Reading the later rows
  // first spares the loads from waiting on stores to the same row.
  RANKFOLD_INLINE Float4 step_and_dot(const Quad& quad, Float4 steps, const Quad& later) const {
    V* const p = shape_.row(job_.users, quad.user);
    const FourRows<S, float> q(shape_, job_.items, quad.items);
    const V* const later_p = shape_.row(job_.users, later.user);
    const FourRows<S> later_q(shape_, job_.items, later.items);
    const float keep_p = job_.user_states[quad.user].keep;
    float keep_q[4];
    for (int j = 0; j < 4; ++j) keep_q[j] = job_.item_states[quad.items[j]].keep;

    V products[4] = {};
    for (std::int64_t k = 0; k < shape_.vectors(); ++k) {
      for (int j = 0; j < 4; ++j) products[j] += later_p[k] * later_q.rows[j][k];
      const V old_p = p[k];
      V new_p = keep_p * old_p;
      for (int j = 0; j < 4; ++j) {
        const V old_q = q.rows[j][k];
        new_p += steps[j] * old_q;
        q.rows[j][k] = keep_q[j] * old_q + steps[j] * old_p;
      }
      p[k] = new_p;
    }
    return sums(products[0], products[1], products[2], products[3]);
  }

  S shape_;
  SgdJob job_;
  Float4 squared_errors_{};
};

double sgd(const SgdJob& job) {
  return with_shape(job.stride, [&](auto shape) { return SgdPass(shape, job).run(); });
}

}  // namespace
}  // namespace rankfold::kernels
