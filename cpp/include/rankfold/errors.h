// Bad input and bad options throw std::invalid_argument or one of these kinds of it.
// A failed allocation throws std::bad_alloc, and a failed read or write
// std::filesystem::filesystem_error.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace rankfold {

/// One cell of the input cannot be used.
struct CellError : std::invalid_argument {
  CellError(std::int64_t at_row, std::string in_column, std::string its_problem)
      : std::invalid_argument("row " + std::to_string(at_row) + ", " + in_column + ": " +
                              its_problem),
        row(at_row),
        column(std::move(in_column)),
        problem(std::move(its_problem)) {}

  std::int64_t row;    ///< Counted from 0.
  std::string column;  ///< "user", "item", "rating", "time" or "weight".
  std::string problem;
};

/// The model was not trained on this user or item, and the caller asked for no fallback.
struct UnknownIdError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// The step size that the caller chose made the error grow without bound.
struct DivergenceError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// A file could be read, but holds no model that this release can use.
struct ModelFileError : std::invalid_argument {
  enum class Fault : std::uint8_t { kForeign, kNewer, kTruncated, kAltered };

  ModelFileError(Fault its_fault, const std::string& text)
      : std::invalid_argument(text), fault(its_fault) {}

  Fault fault;
};

}  // namespace rankfold
