// The model file, which Python and C++ share. docs/model-file.md describes the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

#include "rankfold/array.h"
#include "rankfold/execution.h"
#include "rankfold/model.h"

namespace rankfold {

inline constexpr int kFormatVersion = 1;

/// Replaces the file in one step, once the new one is whole and on the disk. The file says who
/// rated what, unless you save a copy of the model whose `ratings` you have reset.
void save(const Model& model, const std::filesystem::path& path, const Execution& execution = {});

enum class Loading : std::uint8_t {
  /// Processes share the file's memory. While the model lives the file may be replaced, as save()
  /// does, or deleted, but not written into. Windows could not replace it, so there this copies.
  kMapped,
  kCopied,
};

/// Checks the whole file, and throws ModelFileError if it is not as save() wrote it.
Model load(const std::filesystem::path& path, Loading loading = Loading::kMapped,
           const Execution& execution = {});

/// The same, for a file's contents.
Array<std::byte> to_bytes(const Model& model, const Execution& execution = {});
Model from_bytes(std::span<const std::byte> bytes, const Execution& execution = {});

/// Ratings alone, for another process.
Array<std::byte> to_bytes(const Ratings& ratings, const Execution& execution = {});
Ratings ratings_from_bytes(std::span<const std::byte> bytes, const Execution& execution = {});

}  // namespace rankfold
