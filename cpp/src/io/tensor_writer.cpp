#include <algorithm>
#include <tuple>
#include <utility>

#include "io/checksum.h"
#include "io/tensor_file.h"
#include "rankfold/file.h"

namespace rankfold {
namespace {

/// Passes bytes on in blocks that fit the cache, and ends them with their checksum.
class Stream {
 public:
  Stream(const Sink& sink, const Team& team) : sink_(sink), team_(team), block_(kBlock) {}

  void put(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const std::size_t count = std::min(bytes.size(), kBlock - filled_);
      std::copy_n(bytes.begin(), count, block_.data() + filled_);
      bytes = bytes.subspan(count);
      filled_ += count;
      if (filled_ == kBlock) flush();
    }
  }

  void finish() {
    flush();
    sink_(std::as_bytes(std::span(&sum_, 1)));
  }

 private:
  static constexpr std::size_t kBlock = 1 << 18;

  void flush() {
    team_.poll();
    const auto bytes = std::span(block_).first(filled_);
    sum_ += checksum(bytes, written_);
    sink_(bytes);
    written_ += std::exchange(filled_, 0);
  }

  const Sink& sink_;
  const Team& team_;
  Array<std::byte> block_;
  std::size_t filled_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t sum_ = 0;
};

}  // namespace

void TensorWriter::add(const std::string& name, const SharedFactors& factors) {
  add(name, factors.values(), {{factors.rows(), factors.rank()}});
  Tensor& matrix = tensors_.back();
  matrix.alignment = 64;
  matrix.rows = factors.rows();
  matrix.row_bytes = factors.rank() * sizeof(float);
  matrix.step = factors.stride() * sizeof(float);
}

// The layout allows no gaps, so those that need the most alignment go first.
std::vector<TensorWriter::Tensor> TensorWriter::in_order() const {
  std::vector<Tensor> tensors = tensors_;
  std::ranges::sort(tensors, std::greater(),
                    [](const Tensor& tensor) { return std::tie(tensor.alignment, tensor.name); });
  return tensors;
}

Header TensorWriter::header() const {
  Header header{
      {{"format", "rankfold"}, {"model", model_name_}, {"version", std::to_string(kFormatVersion)}},
      {}};
  std::int64_t end = 0;
  for (const Tensor& tensor : in_order()) {
    const std::int64_t begin = end;
    end += tensor.rows * static_cast<std::int64_t>(tensor.row_bytes);
    header.tensors[tensor.name] = {tensor.dtype, tensor.shape, begin, end};
  }
  header.tensors["checksum"] = {"U8", {8}, end, end + 8};
  return header;
}

std::int64_t TensorWriter::size() const {
  const Header all = header();
  return std::ssize(format_header(all)) + all.tensors.at("checksum").end;
}

void TensorWriter::write(const Sink& sink, const Team& team) const {
  Stream stream(sink, team);
  const std::string start = format_header(header());
  stream.put(std::as_bytes(std::span(start)));
  for (const Tensor& tensor : in_order()) {
    for (std::int64_t row = 0; row < tensor.rows; ++row)
      stream.put(tensor.bytes.subspan(row * tensor.step, tensor.row_bytes));
  }
  stream.finish();
}

}  // namespace rankfold
