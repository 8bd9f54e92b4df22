#include "io/disk.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "support/require.h"

namespace rankfold {
namespace {

namespace fs = std::filesystem;

/// Errors name the caller's path, whatever file was opened for its sake.
void check(bool succeeded, const fs::path& path) {
  if (succeeded) return;
  const std::error_code code(errno, std::generic_category());
  throw fs::filesystem_error("rankfold model file", path, code);
}

void require_regular(const struct stat& status, const fs::path& path) {
  errno = EISDIR;
  check(!S_ISDIR(status.st_mode), path);
  require(S_ISREG(status.st_mode), path.string(), " is a device or a pipe, not a regular file");
}

struct Descriptor {
  Descriptor(const fs::path& path, int flags, mode_t mode = 0)
      : number(::open(path.c_str(), flags | O_CLOEXEC, mode)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) ::close(number);
  }

  int number;
};

void write_all(const Descriptor& file, std::span<const std::byte> bytes, const fs::path& path) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.number, bytes.data(), bytes.size());
    check(written >= 0 || errno == EINTR, path);
    if (written > 0) bytes = bytes.subspan(written);
  }
}

// Only root may give a file away, and only a member may choose its group. The group's permissions
// must not pass to another group.
void inherit_access(const Descriptor& file, const struct stat& old, const fs::path& path) {
  const bool kept_group = ::fchown(file.number, old.st_uid, old.st_gid) == 0 ||
                          ::fchown(file.number, static_cast<uid_t>(-1), old.st_gid) == 0;
  check(::fchmod(file.number, old.st_mode & (kept_group ? 0777 : 0707)) == 0 || errno == EPERM ||
            errno == ENOTSUP,  // Some file systems have no permissions.
        path);
}

// Also where the file that a link names is not there yet.
fs::path behind_links(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return fs::absolute(path);
}

}  // namespace

Shared<std::byte> map_file(const fs::path& path) {
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  check(file.number >= 0 && ::fstat(file.number, &status) == 0, path);
  require_regular(status, path);
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return {};
  void* const memory = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number, 0);
  if (memory == MAP_FAILED && errno == ENOMEM) throw std::bad_alloc();
  check(memory != MAP_FAILED, path);
  return {{static_cast<const std::byte*>(memory), size},
          std::shared_ptr<void>(memory, [size](void* start) { ::munmap(start, size); })};
}

void replace_file(const fs::path& path, const std::function<void(const Sink&)>& write) {
  struct stat old{};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  check(exists || (errno == ENOENT && !path.empty()), path);
  if (exists) require_regular(old, path);

  const fs::path target = behind_links(path);
  std::random_device random;
  const fs::path draft =
      target.parent_path() / message(".rankfold-", std::hex, random(), random(), ".tmp");
  const Descriptor file(draft, O_WRONLY | O_CREAT | O_EXCL, exists ? 0600 : 0666);
  check(file.number >= 0, path);
  try {
    if (exists) inherit_access(file, old, path);
    write([&](std::span<const std::byte> bytes) { write_all(file, bytes, path); });
    check(::fsync(file.number) == 0 && ::rename(draft.c_str(), target.c_str()) == 0, path);
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
  // Makes the new name last. Either file is whole, so a folder that cannot be synced is no failure.
  const Descriptor folder(target.parent_path(), O_RDONLY);
  if (folder.number >= 0) ::fsync(folder.number);
}

}  // namespace rankfold
