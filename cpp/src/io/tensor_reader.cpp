#include <algorithm>
#include <numeric>
#include <utility>

#include "data/numerals.h"
#include "io/checksum.h"
#include "io/tensor_file.h"
#include "rankfold/errors.h"
#include "rankfold/file.h"
#include "solve/side.h"
#include "support/require.h"

namespace rankfold {
namespace {

using Fault = ModelFileError::Fault;
using namespace std::string_view_literals;

constexpr std::size_t kLongestHeader = 1 << 20;

[[noreturn]] void truncated(std::size_t size) {
  throw ModelFileError(Fault::kTruncated,
                       message("the model file is truncated: it ends after ", size,
                               " bytes, so it was not copied or written whole"));
}

// Says why a file has no header of ours, from how it begins. One wrong byte is damage.
[[noreturn]] void refuse_header(std::string_view file, std::uint64_t length) {
  constexpr auto kOpening =
      "\0\0\0\0\0{\"__metadata__\":{\"format\":\"rankfold\""sv;  // From byte 3.
  const auto found = file.substr(std::min<std::size_t>(3, file.size()), kOpening.size());
  const int wrong = std::transform_reduce(found.begin(), found.end(), kOpening.begin(), 0,
                                          std::plus(), std::not_equal_to());
  const bool may_be_ours = wrong == 0 && (file.empty() || (8 + length) % kHeaderUnit == 0);
  if (may_be_ours && (file.size() <= 8 || length > file.size() - 8)) truncated(file.size());
  require_intact(wrong > 1 || found.size() < kOpening.size(), "header");
  throw ModelFileError(Fault::kForeign, "this is not a rankfold model file");
}

// Before anything else, which a newer version may do in another way.
void check_version(const std::string& text) {
  const std::int64_t version = as_integer(text).value_or(0);
  require_intact(version >= 1, "version");
  if (version <= kFormatVersion) return;
  throw ModelFileError(
      Fault::kNewer,
      message("the model file is from a newer rankfold: it has format version ", version,
              ", and this release reads up to ", kFormatVersion, ", so upgrade rankfold"));
}

bool fills_its_place(const TensorPlace& place) {
  std::int64_t bytes = as_integer(place.dtype.substr(place.dtype.empty() ? 0 : 1)).value_or(0) / 8;
  for (const std::int64_t extent : place.shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) return false;
  }
  return bytes >= 0 && bytes == place.end - place.begin;
}

// Returns where the tensors end.
std::uint64_t check_places(const Header& header) {
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges;
  for (const auto& [name, place] : header.tensors) {
    require_intact(fills_its_place(place), "header");
    ranges.emplace_back(place.begin, place.end);
  }
  std::ranges::sort(ranges);
  std::int64_t end = 0;
  for (const auto& range : ranges)
    require_intact(range.first == std::exchange(end, range.second), "header");
  return end;
}

void check_sum(std::span<const std::byte> file, const Team& team) {
  const auto covered = file.first(file.size() - 8);
  const std::uint64_t found = team.parallel_sum(
      Cuts::every(16 * kGrain, std::ssize(covered)),
      [&](auto begin, auto end) { return checksum(covered.subspan(begin, end - begin), begin); });
  require_intact(std::ranges::equal(std::as_bytes(std::span(&found, 1)), file.last(8)), "checksum");
}

}  // namespace

void require_intact(bool holds, const std::string& part) {
  if (holds) return;
  throw ModelFileError(Fault::kAltered,
                       "the model file has been altered or corrupted: found a wrong " + part);
}

TensorReader::TensorReader(Shared<std::byte> file, const Team& team)
    : file_(std::move(file)), team_(team) {
  const std::string_view all(reinterpret_cast<const char*>(file_.data()), file_.size());
  std::uint64_t length = 0;
  const std::size_t start = all.copy(reinterpret_cast<char*>(&length), sizeof length);
  std::string_view rest = all.substr(start, kLongestHeader);
  std::optional<Header> parsed = parse_header(rest);
  if (!parsed || parsed->metadata["format"] != "rankfold") refuse_header(all, length);
  header_ = *std::move(parsed);
  check_version(header_.metadata["version"]);

  const std::size_t json_end = rest.data() - all.data();
  const std::size_t padding_end = all.find_first_not_of(' ', json_end);
  if (padding_end == std::string_view::npos) truncated(all.size());
  require_intact(length >= json_end - start && length <= padding_end - start, "header");
  body_ = file_.subspan(start + length);

  const std::uint64_t size = check_places(header_);
  if (body_.size() < size) truncated(all.size());
  require_intact(body_.size() == size, "length");
  check_sum(file_, team);
}

std::string TensorReader::model_name() const {
  const auto name = header_.metadata.find("model");
  return name == header_.metadata.end() ? "" : name->second;
}

std::span<const std::byte> TensorReader::bytes_of(const std::string& name, const std::string& dtype,
                                                  std::size_t dimensions) const {
  require_intact(has(name), name);
  const TensorPlace& place = header_.tensors.at(name);
  require_intact(place.dtype == dtype && place.shape.size() == dimensions, name);
  return body_.subspan(place.begin, place.end - place.begin);
}

SharedFactors TensorReader::read_factors(const std::string& name, std::int64_t rows) const {
  const Shared<float> values = read<float>(name, 2);
  const std::vector<std::int64_t>& shape = header_.tensors.at(name).shape;
  require_intact(shape[0] == rows && shape[1] <= kMaxRank, name);
  const auto rank = static_cast<int>(shape[1]);
  const std::size_t vector_bytes = std::gcd(rank, 16) * sizeof(float);
  if (detail::padded(rank) == rank &&
      is_aligned(std::as_bytes(std::span<const float>(values)), vector_bytes))
    return {rows, rank, values};
  const auto copy = [&](std::int64_t row, float* out) {
    std::copy_n(values.data() + row * rank, rank, out);
  };
  return share(Side{{}, fill_factors(rows, rank, team_, copy)}).factors;
}

}  // namespace rankfold
