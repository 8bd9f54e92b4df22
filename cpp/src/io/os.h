// The file operations that POSIX and Windows spell differently. Failures are std::system_error.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>

#include "io/tensor_file.h"
#include "rankfold/array.h"

namespace rankfold::os {

/// A regular file's bytes, from a cache line on. They outlast its deletion or replacement.
Shared<std::byte> contents_of(const std::filesystem::path& path);

/// Creates `draft` with the access rights of `old`, if that exists, has write() fill it, and waits
/// until it is on the disk.
void write_draft(const std::filesystem::path& draft, const std::filesystem::path& old,
                 const std::function<void(const Sink&)>& write);

/// In one step, and so that it lasts through a crash.
void rename_over(const std::filesystem::path& draft, const std::filesystem::path& old);

}  // namespace rankfold::os
