#include "support/cluster.h"

#include <algorithm>

#include "support/require.h"

namespace rankfold {
namespace {

constexpr std::int64_t kMessageBytes = 1 << 24;

// Calls visit(start, count) for the rows of each message.
void for_each_message(RawRows rows, Range range, const auto& visit) {
  const std::int64_t most = kMessageBytes / rows.width;
  for (auto row = range.begin; row < range.end; row += most)
    visit(rows.first + row * rows.stride, std::min(most, range.end - row));
}

}  // namespace

Cluster::Cluster(Network& network, const SparseMatrix& share) : network_(&network) {
  struct Holding {
    Range rated;  // The users from the first with a rating to the last.
    std::int64_t users;
    std::int64_t items;
    std::int64_t weights;
  };
  const auto row_after = [&](auto found) { return found - share.offsets.begin(); };
  const Range rated{row_after(std::ranges::upper_bound(share.offsets, 0)) - 1,
                    row_after(std::ranges::lower_bound(share.offsets, share.size()))};
  const std::vector<Holding> all =
      each(Holding{rated, share.rows(), share.columns, std::ssize(share.weights)});

  const bool is_weighted = std::ranges::max(all, {}, &Holding::weights).weights > 0;
  std::vector<std::int64_t> bounds{0};
  for (const Holding& holding : all) {
    require(holding.users == share.rows() && holding.items == share.columns,
            "the shares must all have the same ids");
    require(holding.rated.begin >= bounds.back(), "a share's users must follow the last share's");
    require(holding.rated.end == 0 || (holding.weights > 0) == is_weighted,
            "if one share has weights, all must have");
    bounds.push_back(std::max(holding.rated.end, bounds.back()));
  }
  bounds.back() = share.rows();
  users_ = Cuts(std::move(bounds));
}

void Cluster::send(int to, RawRows rows, Range range) const {
  for_each_message(rows, range, [&](const std::byte* start, std::int64_t count) {
    if (rows.width == rows.stride) return network_->send(to, {start, start + count * rows.width});
    Array<std::byte> packed(count * rows.width);
    for (std::int64_t k = 0; k < count; ++k)
      std::copy_n(start + k * rows.stride, rows.width, &packed[k * rows.width]);
    network_->send(to, packed);
  });
}

void Cluster::receive(int from, RawRows rows, Range range) const {
  for_each_message(rows, range, [&](std::byte* start, std::int64_t count) {
    if (rows.width == rows.stride)
      return network_->receive(from, {start, start + count * rows.width});
    Array<std::byte> packed(count * rows.width);
    network_->receive(from, packed);
    for (std::int64_t k = 0; k < count; ++k)
      std::copy_n(&packed[k * rows.width], rows.width, start + k * rows.stride);
  });
}

// In each step every member hears from a different one, so no link is idle or crowded.
void Cluster::all_gather(RawRows rows, const Cuts& owners) const {
  for (int step = 1; step < members(); ++step) {
    send(ahead(step), rows, owners[member()]);
    receive(ahead(-step), rows, owners[ahead(-step)]);
  }
}

}  // namespace rankfold
