// A model's fields as tensors, in both directions: Saver and Loader take the same calls.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <string>
#include <type_traits>
#include <utility>

#include "data/numerals.h"
#include "data/sparse.h"
#include "io/soundness.h"
#include "io/tensor_file.h"
#include "rankfold/content.h"

namespace rankfold {

/// A flag or a choice is stored as a byte, up to this value.
constexpr bool last_of(bool /*kind*/) { return true; }
constexpr Init last_of(Init /*kind*/) { return Init::kSvd; }
constexpr Solver last_of(Solver /*kind*/) { return Solver::kExact; }
constexpr Confidence last_of(Confidence /*kind*/) { return Confidence::kLinear; }
constexpr TwoLevelMethod last_of(TwoLevelMethod /*kind*/) { return TwoLevelMethod::kNeighbours; }
constexpr ContentLevel::Use last_of(ContentLevel::Use /*kind*/) {
  return ContentLevel::Use::kVector;
}
constexpr Likelihood last_of(Likelihood /*kind*/) { return Likelihood::kOrdinal; }
constexpr Duplicates last_of(Duplicates /*kind*/) { return Duplicates::kError; }
constexpr FoldInRule::Target last_of(FoldInRule::Target /*kind*/) {
  return FoldInRule::Target::kPopularity;
}

template <class T>
concept Choice = std::is_enum_v<T> || std::same_as<T, bool>;
template <class T>
concept Scalar = std::is_enum_v<T> || std::is_arithmetic_v<T>;
template <Scalar T>
using Stored = std::conditional_t<Choice<T>, std::uint8_t, T>;

class Saver {
 public:
  explicit Saver(TensorWriter& file) : file_(file) {}

  template <Scalar T>
  void operator()(const std::string& name, T value) {
    file_.add<Stored<T>>(name, Array<Stored<T>>{static_cast<Stored<T>>(value)},
                         std::vector<std::int64_t>());
  }

  template <class T>
  void operator()(const std::string& name, const Shared<T>& values) {
    file_.add(name, values);
  }

  template <class T>
  bool holds(const std::string& /*name*/, const std::optional<T>& value) const {
    return value.has_value();
  }

  void operator()(const std::string& name, const std::string& text) {
    file_.add<std::uint8_t>(name, Array<std::uint8_t>(text.begin(), text.end()));
  }

  template <class T>
  void length(const std::string& name, const std::vector<T>& list) {
    (*this)(name, static_cast<int>(list.size()));
  }

  void factors(const std::string& name, const SharedFactors& factors, std::int64_t /*rows*/) {
    file_.add(name, factors);
  }

  void ids(const std::string& name, const IdMap& ids) {
    Array<std::int64_t> offsets{0};
    Array<std::uint8_t> bytes;
    for (const std::string_view text : ids.texts()) {
      bytes.insert(bytes.end(), text.begin(), text.end());
      offsets.push_back(std::ssize(bytes));
    }
    file_.add<std::int64_t>(name + ".integers", {ids.integers(), nullptr});
    file_.add<std::int64_t>(name + ".text_offsets", std::move(offsets));
    file_.add<std::uint8_t>(name + ".text_bytes", std::move(bytes));
    (*this)(name + ".given_as_text", ids.given_as_text());
  }

  template <class Score>
  void column(const std::string& name, const std::vector<Epoch>& history, Score Epoch::* score) {
    Array<double> values;
    for (const Epoch& epoch : history) {
      if (const std::optional<double> value = epoch.*score) values.push_back(*value);
    }
    file_.add<double>(name, std::move(values));
  }

 private:
  TensorWriter& file_;
};

class Loader {
 public:
  Loader(const TensorReader& file, const Team& team) : file_(file), team_(team) {}

  template <Scalar T>
  void operator()(const std::string& name, T& value) {
    const Stored<T> stored = file_.read<Stored<T>>(name, 0)[0];
    if constexpr (Choice<T>) require_intact(stored <= static_cast<int>(last_of(T{})), name);
    if constexpr (std::floating_point<T>) require_intact(!std::isnan(stored), name);
    value = std::bit_cast<T>(stored);
  }

  template <class T>
  void operator()(const std::string& name, Shared<T>& values) {
    values = file_.read<T>(name);
  }

  template <class T>
  bool holds(const std::string& name, std::optional<T>& value) const {
    value = file_.has(name) ? std::optional(T{}) : std::nullopt;
    return value.has_value();
  }

  void operator()(const std::string& name, std::string& text) {
    const auto bytes = file_.read<std::uint8_t>(name);
    text.assign(bytes.begin(), bytes.end());
  }

  template <class T>
  void length(const std::string& name, std::vector<T>& list) {
    int count = 0;
    (*this)(name, count);
    require_intact(count >= 0 && count <= kMaxFeatures, name);
    list.resize(count);
  }

  void factors(const std::string& name, SharedFactors& factors, std::int64_t rows) {
    factors = file_.read_factors(name, rows);
  }

  void ids(const std::string& name, IdMap& ids) {
    const auto integers = file_.read<std::int64_t>(name + ".integers");
    const auto offsets = file_.read<std::int64_t>(name + ".text_offsets");
    const auto bytes = file_.read<std::uint8_t>(name + ".text_bytes");
    bool given_as_text = false;
    (*this)(name + ".given_as_text", given_as_text);
    require_intact(are_offsets(offsets, std::ssize(bytes)), name);
    const PackedText packed{offsets, reinterpret_cast<const char*>(bytes.data())};
    std::vector<std::string_view> texts(packed.size());
    for (std::size_t k = 0; k < texts.size(); ++k) texts[k] = packed[k];

    const auto fits = [&](std::string_view text) {
      return !as_integer(text) && (given_as_text || is_numeral(text));
    };
    require_intact(is_rising(integers) && is_rising(texts) && std::ranges::all_of(texts, fits),
                   name);
    ids = IdMap(integers, texts, given_as_text, [&] { team_.poll(); });
  }

  template <class Score>
  void column(const std::string& name, std::vector<Epoch>& history, Score Epoch::* score) {
    const auto values = file_.read<double>(name);
    if constexpr (std::same_as<Score, double>) history.resize(values.size());  // It is never unset.
    require_intact(values.empty() || values.size() == history.size(), name);
    for (int k = 0; k < std::ssize(values); ++k) {
      history[k].number = k + 1;
      history[k].*score = values[k];
    }
  }

 private:
  const TensorReader& file_;
  const Team& team_;
};

}  // namespace rankfold
