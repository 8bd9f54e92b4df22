#include "io/disk.h"

#include <random>
#include <system_error>

#include "io/os.h"
#include "support/require.h"

namespace rankfold {
namespace {

namespace fs = std::filesystem;

// Errors name the caller's path, whatever file was opened for its sake.
[[noreturn]] void fail_on(const fs::path& path, std::error_code code) {
  throw fs::filesystem_error("rankfold model file", path, code);
}

void require_regular_or_absent(const fs::path& path) {
  const fs::file_status status = fs::status(path);
  if (path.empty()) fail_on(path, std::make_error_code(std::errc::no_such_file_or_directory));
  if (fs::is_directory(status)) fail_on(path, std::make_error_code(std::errc::is_a_directory));
  require(!fs::is_other(status), spell_path(path), " is a device or a pipe, not a regular file");
}

// Also where the file that a link names is not there yet.
fs::path behind_links(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return fs::absolute(path);
}

}  // namespace

std::string spell_path(const fs::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

Shared<std::byte> map_file(const fs::path& path) try {
  require_regular_or_absent(path);
  return os::contents_of(path);
} catch (const std::system_error& error) {
  fail_on(path, error.code());
}

void replace_file(const fs::path& path, const std::function<void(const Sink&)>& write) try {
  require_regular_or_absent(path);
  const fs::path target = behind_links(path);
  std::random_device random;
  const fs::path draft =
      target.parent_path() / message(".rankfold-", std::hex, random(), random(), ".tmp");
  try {
    os::write_draft(draft, target, write);
    os::rename_over(draft, target);
  } catch (...) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
} catch (const std::system_error& error) {
  fail_on(path, error.code());
}

}  // namespace rankfold
