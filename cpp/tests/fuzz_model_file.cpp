// A libFuzzer target: any bytes are refused, or give a model that answers or refuses each question.
// A changed byte would mostly break the checksum or the offsets, and test nothing behind them. So
// the checksum is mended, and most mutations are of whole tensors.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <random>
#include <string>

#include "every_model.h"
#include "io/checksum.h"
#include "io/header.h"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace {

using namespace rankfold;

struct Tensor {
  TensorPlace place;
  std::string bytes;
};

struct File {
  std::map<std::string, std::string> metadata;
  std::map<std::string, Tensor> tensors;  // Without the checksum.
};

// It has no tensors if the bytes have no header.
File take_apart(const std::uint8_t* data, std::size_t size) {
  const std::string_view all(reinterpret_cast<const char*>(data), size);
  std::uint64_t length = 0;
  const std::size_t start = all.copy(reinterpret_cast<char*>(&length), sizeof length);
  std::string_view json = all.substr(start);
  const std::optional<Header> header = parse_header(json);
  if (!header || length > size - start) return {};
  const std::string_view body = all.substr(start + length);
  File file{header->metadata, {}};
  for (const auto& [name, place] : header->tensors) {
    if (name == "checksum" || place.begin > std::ssize(body)) continue;
    file.tensors[name] = {place, std::string(body.substr(place.begin, place.end - place.begin))};
  }
  return file;
}

// Returns its size, or 0 if it does not fit.
std::size_t put_together(const File& file, std::uint8_t* out, std::size_t most) {
  Header header{file.metadata, {}};
  std::string body;
  for (const auto& [name, tensor] : file.tensors) {
    const std::int64_t begin = std::ssize(body);
    body += tensor.bytes;
    header.tensors[name] = {tensor.place.dtype, tensor.place.shape, begin, std::ssize(body)};
  }
  header.tensors["checksum"] = {"U8", {8}, std::ssize(body), std::ssize(body) + 8};
  const std::string all = format_header(header) + body + std::string(8, '\0');
  return all.size() > most ? 0 : all.copy(reinterpret_cast<char*>(out), most);
}

template <class Map>
auto any_of(Map& map, std::minstd_rand& random) {
  return std::next(map.begin(), static_cast<std::ptrdiff_t>(random() % map.size()));
}

// All those whose names start alike, such as "ratings." or "time.drift.", belong together.
std::string any_group(const File& file, std::minstd_rand& random) {
  const std::string& name = any_of(file.tensors, random)->first;
  return name.substr(0, name.find_first_of("._", random() % (name.size() + 1)));
}

void erase_group(File& file, const std::string& group) {
  std::erase_if(file.tensors, [&](const auto& entry) { return entry.first.starts_with(group); });
}

template <class T>
void set_extreme(std::string& bytes, std::minstd_rand& random) {
  using Limits = std::numeric_limits<T>;
  const std::array<T, 7> extremes{
      0, 1, -1, Limits::max(), Limits::lowest(), Limits::min(), Limits::infinity()};
  const T value = extremes[random() % extremes.size()];
  const std::size_t count = bytes.size() / sizeof value;
  const bool is_for_all = random() % 4 == 0;
  for (std::size_t k = 0, chosen = random(); k < count; ++k) {
    if (is_for_all || k == chosen % count)
      std::memcpy(&bytes[k * sizeof value], &value, sizeof value);
  }
}

void set_extreme(Tensor& tensor, std::minstd_rand& random) {
  const std::string& dtype = tensor.place.dtype;
  if (dtype == "F32") return set_extreme<float>(tensor.bytes, random);
  if (dtype == "F64") return set_extreme<double>(tensor.bytes, random);
  if (dtype == "I32") return set_extreme<std::int32_t>(tensor.bytes, random);
  if (dtype == "I64") return set_extreme<std::int64_t>(tensor.bytes, random);
  set_extreme<std::int8_t>(tensor.bytes, random);
}

// Changes one extent, and the bytes to match.
void resize(Tensor& tensor, std::minstd_rand& random) {
  auto& shape = tensor.place.shape;
  if (shape.empty() || shape.size() > 2 || std::ranges::max(shape) > 1000) return;
  std::int64_t& extent = *any_of(shape, random);
  extent = std::array<std::int64_t, 5>{0, 1, extent + 1, extent / 2, 17}[random() % 5];
  const std::string& dtype = tensor.place.dtype;
  std::size_t size = dtype.ends_with("64") ? 8 : dtype.ends_with("32") ? 4 : 1;
  for (const std::int64_t each : shape) size *= each;
  tensor.bytes.resize(size);
}

void ask(const testing::Question& question) try {
  question();
} catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): a refusal is an answer.
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  File file = take_apart(data, size);
  const auto choice = random() % 10;
  if (file.tensors.empty() || choice == 0) return LLVMFuzzerMutate(data, size, most);
  Tensor& tensor = any_of(file.tensors, random)->second;
  if (choice == 1) {
    erase_group(file, any_group(file, random));
  } else if (choice < 4) {
    resize(tensor, random);
  } else if (choice < 7 || tensor.bytes.empty()) {
    set_extreme(tensor, random);
  } else {
    const std::size_t length = tensor.bytes.size();
    LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(tensor.bytes.data()), length, length);
  }
  return put_together(file, data, most);
}

// One model gets a part of another.
extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* data, std::size_t size,
                                                 const std::uint8_t* other_data,
                                                 std::size_t other_size, std::uint8_t* out,
                                                 std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  File file = take_apart(data, size);
  const File other = take_apart(other_data, other_size);
  if (other.tensors.empty()) return 0;
  const std::string group = any_group(other, random);
  erase_group(file, group);
  for (const auto& entry : other.tensors) {
    if (entry.first.starts_with(group)) file.tensors.insert(entry);
  }
  if (group == "options") file.metadata = other.metadata;
  return put_together(file, out, most);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::vector<std::byte> bytes(size);
  std::ranges::copy(std::as_bytes(std::span(data, size)), bytes.begin());
  if (size >= 8) {
    const std::uint64_t sum = checksum(std::span(bytes).first(size - 8), 0);
    std::memcpy(&bytes[size - 8], &sum, 8);
  }
  Model model;
  try {
    model = from_bytes(bytes);
  } catch (const ModelFileError&) {
    return 0;
  }
  from_bytes(to_bytes(model));  // What opens can be saved, and opens again.
  std::ranges::for_each(testing::questions(model), ask);
  return 0;
}
// NOLINTEND(readability-identifier-naming)
