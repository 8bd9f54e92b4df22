// Files, as the operating system gives them. Failures are std::filesystem::filesystem_error.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>

#include "io/tensor_file.h"
#include "rankfold/array.h"

namespace rankfold {

/// In UTF-8, for a message.
std::string spell_path(const std::filesystem::path& path);

Shared<std::byte> map_file(const std::filesystem::path& path);

/// Has write() fill a new file beside this one, and renames it into place once it is on the disk.
/// It follows a symbolic link, and keeps the old file's permissions.
void replace_file(const std::filesystem::path& path, const std::function<void(const Sink&)>& write);

}  // namespace rankfold
