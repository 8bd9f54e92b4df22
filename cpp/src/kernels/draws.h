// A row's unknowns, drawn from their posterior: the Cholesky solve, with noise.
#pragma once

#include "kernels/cholesky.h"
#include "kernels/four_rows.h"

namespace rankfold::kernels {
namespace {

/// Each entry is packed as  sqrt(w) [f t],  so that one product gives the matrix and its right
/// side.
template <class V>
class RowDraws {
 public:
  RowDraws(Shape<V> shape, const DrawJob& job)
      : shape_(shape),
        job_(job),
        size_(job.rank + 1),
        jitter_(__builtin_sqrtf((2 - job.overshoot) / job.overshoot)),
        normals_(job.normals),
        drawn_(job.scratch),
        variances_(drawn_ + shape.stride),
        packed_(variances_ + shape.stride),
        matrix_(packed_ + kPackedRows * shape.stride) {
    for (int k = 0; k < shape.stride; ++k) variances_[k] = k < size_ ? 1 / job.penalties[k] : 0;
  }

  void draw(std::int64_t row) {
    const Range entries{job_.entries.offsets[row], job_.entries.offsets[row + 1]};
    const std::int64_t count = entries.end - entries.begin;
    const float* const prior = job_.priors + row * shape_.stride;
    const float precision = job_.precision * job_.own_precisions[row];
    if (2 * count <= size_ && count <= kPackedRows) {
      draw_by_entries(entries, prior, precision);
    } else {
      draw_by_unknowns(entries, prior, precision);
    }
    normals_ += shape_.stride;

    V* const x = shape_.row(job_.rows, row);
    for (std::int64_t v = 0; v < shape_.vectors(); ++v)
      x[v] += job_.overshoot * (shape_.row(drawn_, 0)[v] - x[v]);
    job_.errors[row] = measure(entries, job_.rows + row * shape_.stride);
  }

 private:
  static constexpr int kLanes = Shape<V>::kLanes;
  static constexpr int kAhead = 12;

  RANKFOLD_INLINE float weight(std::int64_t entry) const {
    const float own = job_.weights == nullptr ? 1 : job_.weights[entry];
    return own * job_.other_precisions[job_.entries.indices[entry]];
  }

  RANKFOLD_INLINE void pack(Range entries) const {
    const Shape<V> shape = shape_;
    const int bias = job_.rank;
    float* to = packed_;
    for (auto k = entries.begin; k < entries.end; ++k, to += shape.stride) {
      const float* const later = job_.others + job_.entries.indices[k + kAhead] * shape.stride;
      __builtin_prefetch(later);
      __builtin_prefetch(later + 16);
      const float* const other = job_.others + job_.entries.indices[k] * shape.stride;
      const float root = __builtin_sqrtf(weight(k));
      for (std::int64_t v = 0; v < shape.vectors(); ++v)
        shape.row(to, 0)[v] = root * shape.row(other, 0)[v];
      to[bias] = root;
      to[bias + 1] = root * (job_.entries.values[k] - other[bias]);
    }
  }

  // With A = U'U the posterior's precision, a draw is  inverse(U) (inverse(U') b + noise).
  void draw_by_unknowns(Range entries, const float* prior, float precision) const {
    const SymmetricSystem<V> system{matrix_, shape_, size_};
    const std::int64_t rows = std::int64_t{size_ + kBand - 1} / kBand * kBand;
    __builtin_memset(matrix_, 0, rows * shape_.stride * sizeof(float));
    for (auto first = entries.begin; first < entries.end; first += kPackedRows) {
      const std::int64_t end =
          first + kPackedRows < entries.end ? first + kPackedRows : entries.end;
      if (first > entries.begin) job_.poll(job_.context);
      pack({first, end});
      for (std::int64_t band = 0; band < rows; band += kBand)
        system.add_squares(band, shape_.vectors(), 1, packed_, end - first);
    }
    for (int k = 0; k < size_; ++k) {
      const float penalty = job_.penalties[k] / precision;
      system.at(k, k) = kDamping * system.at(k, k) + penalty;
      system.at(k, size_) += penalty * prior[k];
    }
    system.factorise({0, size_});
    const float scale = jitter_ / __builtin_sqrtf(precision);
    for (int k = 0; k < size_; ++k) system.at(k, size_) += scale * normals_[k];
    system.back_substitute(shape_.row(drawn_, 0));
  }

  // A short row needs only an equation for each entry. A draw u from the prior, whose covariance
  // is D, is corrected by what it misses of noisy targets (Bhattacharya and others 2016):
  //   x = u + D F' inverse(F D F' + I / precision) (t - F u + noise)
  void draw_by_entries(Range entries, const float* prior, float precision) {
    const auto count = static_cast<int>(entries.end - entries.begin);
    pack(entries);
    V* const x = shape_.row(drawn_, 0);
    const V* const variances = shape_.row(variances_, 0);
    for (std::int64_t v = 0; v < shape_.vectors(); ++v) {
      x[v] = shape_.row(prior, 0)[v] +
             jitter_ * shape_.row(job_.deviations, 0)[v] * load<V>(normals_ + v * kLanes);
    }

    const Shape<Float4> narrow{count / 4 * 4 + 4};
    const SymmetricSystem<Float4> system{matrix_ + shape_.stride, narrow, count};
    __builtin_memset(system.values, 0, narrow.stride * narrow.stride * sizeof(float));
    const float noise = 1 / precision;
    const float scale = jitter_ * __builtin_sqrtf(noise);
    V* const eased = shape_.row(matrix_, 0);
    for (int r = 0; r < count; ++r) {
      const V* const f = shape_.row(packed_, r);
      V score{};
      for (std::int64_t v = 0; v < shape_.vectors(); ++v) {
        eased[v] = variances[v] * f[v];
        score += x[v] * f[v];
      }
      for (int c = r / 4 * 4; c < count; c += 4) {
        const auto within = [&](int j) { return c + j < count ? c + j : c; };
        const std::int32_t four[] = {c, within(1), within(2), within(3)};
        save(row_dots(shape_, OneRow<V>{eased}, FourRows<Shape<V>>(shape_, packed_, four)),
             &system.at(r, c));
      }
      system.at(r, r) = kDamping * system.at(r, r) + noise;
      system.at(r, count) =
          packed_[r * shape_.stride + size_] - sum(score) + scale * normals_[shape_.stride + r];
    }
    normals_ += count;
    system.factorise({0, count});
    system.back_substitute(narrow.row(matrix_, 0));
    for (int r = 0; r < count; ++r) {
      for (std::int64_t v = 0; v < shape_.vectors(); ++v)
        x[v] += matrix_[r] * variances[v] * shape_.row(packed_, r)[v];
    }
  }

  // With a 1 in the place of its own bias, the row's product with another's includes that bias.
  float measure(Range entries, const float* x) const {
    __builtin_memcpy(drawn_, x, shape_.stride * sizeof(float));
    drawn_[job_.rank] = 1;
    const OneRow<V> own{shape_.row(drawn_, 0)};
    float errors = 0;
    for (auto k = entries.begin; k < entries.end; k += 4) {
      const FourRows<Shape<V>> four(shape_, job_.others, job_.entries.indices + k);
      const Float4 scores = row_dots(shape_, own, four) + x[job_.rank];
      for (int j = 0; j < 4 && k + j < entries.end; ++j) {
        const float miss = job_.entries.values[k + j] - scores[j];
        errors += weight(k + j) * miss * miss;
        if (job_.residuals != nullptr) job_.residuals[k + j] = miss;
      }
    }
    return errors;
  }

  Shape<V> shape_;
  DrawJob job_;
  int size_;      // The factors and the bias.
  float jitter_;  // An overshoot needs less noise, to leave the posterior as it is.
  const float* normals_;
  float* drawn_;
  float* variances_;
  float* packed_;
  float* matrix_;
};

void draw_rows(const DrawJob& job) {
  with_vector(job.stride, [&]<class V>(Shape<V> shape) {
    RowDraws<V> draws(shape, job);
    for (auto row = job.entries.begin; row < job.entries.end; ++row) draws.draw(row);
  });
}

}  // namespace
}  // namespace rankfold::kernels
