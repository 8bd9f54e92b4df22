// What the members of a fit do together. They all make the same calls in the same order.
// On one machine every call does nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <vector>

#include "rankfold/cluster.h"
#include "support/cuts.h"

namespace rankfold {

/// An array of plain values, or factors, as rows to send or to receive. The factors' padding stays
/// behind, since it depends on the processor.
struct RawRows {
  template <std::ranges::contiguous_range Values>
  RawRows(Values& values)
      : first(reinterpret_cast<std::byte*>(values.data())),
        width(sizeof(values[0])),
        stride(width) {}
  RawRows(Factors& factors)
      : first(reinterpret_cast<std::byte*>(factors.row(0))),
        width(factors.rank() * std::int64_t{sizeof(float)}),
        stride(factors.stride() * std::int64_t{sizeof(float)}) {}

  std::byte* first;
  std::int64_t width;
  std::int64_t stride;
};

class Cluster {
 public:
  /// One machine.
  Cluster() = default;
  /// Finds out whose users are whose.
  Cluster(Network& network, const SparseMatrix& share);

  int members() const { return network_ == nullptr ? 1 : network_->members(); }
  int member() const { return network_ == nullptr ? 0 : network_->member(); }
  /// The member so many places further round the ring, or back if that is negative.
  int ahead(int places) const { return (member() + places + members()) % members(); }
  /// A part for each member, unless this is one machine.
  const Cuts& users() const { return users_; }

  void send(int to, RawRows rows, Range range) const;
  void receive(int from, RawRows rows, Range range) const;

  /// Copies part k of the rows from member k to all others.
  void all_gather(RawRows rows, const Cuts& owners) const;

  /// Every member's value, in their order.
  template <class T>
  std::vector<T> each(const T& own) const {
    std::vector<T> all(members(), own);
    all_gather(all, Cuts::every(1, members()));
    return all;
  }

  /// Sums are taken in the members' order, so all get the same bits and make the same decisions.
  template <class T>
  T total(const T& own) const {
    const std::vector<T> all = each(own);
    T sum = all[0];
    for (const T& value : std::span(all).subspan(1)) sum += value;
    return sum;
  }

  /// The totals of many values. Each member adds up one part of them.
  template <class T>
  void add_up(std::vector<T>& values) const {
    if (members() == 1) return;
    const Cuts parts = Cuts::even(members(), std::ssize(values));
    for (int step = 1; step < members(); ++step) send(ahead(step), values, parts[ahead(step)]);
    const auto [begin, end] = parts[member()];
    std::vector<T> theirs(end - begin);
    for (int step = 1; step < members(); ++step) {
      receive(ahead(-step), theirs, {0, end - begin});
      for (auto k = begin; k < end; ++k) values[k] += theirs[k - begin];
    }
    all_gather(values, parts);
  }

 private:
  Network* network_ = nullptr;
  Cuts users_;
};

}  // namespace rankfold
