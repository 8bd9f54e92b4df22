#include "effects/priors.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "data/sparse.h"
#include "solve/side.h"

namespace rankfold {
namespace {

constexpr int kLanes = kernels::kFeatureLanes;
constexpr double kUsualWeightSquare = 0.01;

// Draws the first `lanes` penalties, from rows of kLanes values.
void draw_penalties(const Array<float>& values, int lanes, Random random, float* penalties) {
  const std::int64_t rows = std::ssize(values) / kLanes;
  std::array<double, kLanes> squares{};
  for (std::int64_t row = 0; row < rows; ++row) {
    for (int k = 0; k < kLanes; ++k)
      squares[k] += values[row * kLanes + k] * values[row * kLanes + k];
  }
  for (int k = 0; k < lanes; ++k)
    penalties[k] = draw_penalty(static_cast<double>(rows), squares[k], kUsualWeightSquare, random);
}

SparseMatrix one_feature(Array<float> values) {
  const auto size = static_cast<Index>(values.size());
  return {size, Array<std::int64_t>{0, size}, every_position(size), std::move(values), {}};
}

}  // namespace

SparseMatrix implicit_features(const SparseMatrix& entries, const Team& team) {
  std::vector<float> scales(entries.columns);
  for (std::int64_t k = 0; k < entries.size(); ++k) {
    if (k % kGrain == 0) team.poll();
    scales[entries.indices[k]] += entries.weight(k) > 0 ? 1 : 0;
  }
  // The usual row and column get Koren's  n^-1/2.
  const auto total = static_cast<float>(std::reduce(scales.begin(), scales.end(), 0.0));
  const float unit = std::pow(total / static_cast<float>(entries.columns), -0.1F) *
                     std::pow(total / static_cast<float>(entries.rows()), 0.2F);
  for (float& scale : scales) scale = unit * std::pow(scale, -0.4F);

  const Array<float> counts = counted_entries(entries);
  Array<float> values(entries.size());
  team.parallel_for(row_cuts(entries), [&](auto begin, auto end) {
    for (auto row = begin; row < end; ++row) {
      const float scale = std::pow(counts[row], -0.2F);
      for (auto k = entries.offsets[row]; k < entries.offsets[row + 1]; ++k)
        values[k] = entries.weight(k) > 0 ? scale * scales[entries.indices[k]] : 0;
    }
  });
  return {entries.columns, entries.offsets, entries.indices, std::move(values), {}};
}

FeatureGroups activity_features(const SparseMatrix& entries) {
  Array<float> logs = counted_entries(entries);
  for (float& each : logs) each = std::log(std::max(each, 1.0F));
  const auto mean = static_cast<float>(std::reduce(logs.begin(), logs.end(), 0.0) / entries.rows());
  for (float& each : logs) each -= mean;
  return {one_feature(Array<float>(entries.rows(), 1)), one_feature(std::move(logs))};
}

Priors::Priors(const FeatureGroups& groups, const Factors& start, std::span<const float> penalties,
               float weight_penalty, const Team& team)
    : team_(team),
      means_(zeros(start.rows(), start.rank()).factors),
      penalties_(start.stride(), 0) {
  std::ranges::copy(penalties, penalties_.begin());
  for (const SparseMatrix& features : groups) {
    team.poll();
    Group& group = groups_.emplace_back(Group{features, Array<float>(features.rows()),
                                              Cuts::by_size(features.offsets, kLanes, kGrain)});
    for (Index feature = 0; feature < features.rows(); ++feature) {
      const auto values = features.row(feature).values;
      group.squares[feature] =
          std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0F);
    }
  }

  const auto lanes = static_cast<int>(penalties.size());
  for (int first = 0; first < lanes; first += kLanes) {
    Block& block = blocks_.emplace_back(
        Block{first, std::min(kLanes, lanes - first), Array<float>(start.rows() * kLanes, 0), {}});
    for (const SparseMatrix& features : groups) {
      block.groups.push_back({Array<float>(std::int64_t{features.rows()} * kLanes, 0), {}});
      block.groups.back().penalties.fill(weight_penalty);
    }
  }
}

void Priors::sweep(int index, const Factors& rows, const Move& move) {
  Block& block = blocks_[index];
  const auto subtract = [&](const float* a, const float* b, float* out) {
    for (int k = 0; k < block.lanes; ++k) out[k] = a[k] - b[k];
  };
  const auto remainder = [&](std::int64_t row) { return &block.remainders[row * kLanes]; };
  for (std::int64_t row = 0; row < rows.rows(); ++row)
    subtract(rows.row(row) + block.first, means_.row(row) + block.first, remainder(row));
  for (std::size_t k = 0; k < groups_.size(); ++k)
    sweep_group(groups_[k], block.groups[k], block, move.stream(index).stream(k));
  for (std::int64_t row = 0; row < rows.rows(); ++row)
    subtract(rows.row(row) + block.first, remainder(row), means_.row(row) + block.first);
  if (move.learns)
    draw_penalties(block.remainders, block.lanes, *move.stream(index).random,
                   &penalties_[block.first]);
}

void Priors::sweep_group(const Group& group, Weights& weights, Block& block,
                         const Move& move) const {
  alignas(64) Lanes ratios;
  alignas(64) Lanes variances{};
  ratios.fill(1);
  for (int k = 0; k < block.lanes; ++k) {
    ratios[k] = weights.penalties[k] / penalties_[block.first + k];
    variances[k] = move.noise_variance() / penalties_[block.first + k];
  }
  const SparseMatrix& features = group.features;
  for (std::int64_t part = 0; part < group.cuts.parts(); ++part) {
    team_.poll();
    const std::int64_t begin = group.cuts.begin(part);
    const std::int64_t end = group.cuts.end(part);
    const Array<float> noise =
        move.random ? normals(move.random->stream(part), (end - begin) * kLanes) : Array<float>();
    kernels::active().sweep_features({
        .features = {features.offsets.data(), features.indices.data(), features.values.data(),
                     begin, end},
        .squares = group.squares.data(),
        .weights = weights.values.data(),
        .residuals = block.remainders.data(),
        .penalties = ratios.data(),
        .variances = variances.data(),
        .normals = move.random ? noise.data() : nullptr,
        .overshoot = move.overshoot,
    });
  }
  if (move.learns)
    draw_penalties(weights.values, block.lanes, *move.random, weights.penalties.data());
}

}  // namespace rankfold
