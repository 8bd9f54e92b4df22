#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "io/os.h"

namespace rankfold::os {
namespace {

namespace fs = std::filesystem;

void check(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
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

void write_all(const Descriptor& file, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.number, bytes.data(), bytes.size());
    check(written >= 0 || errno == EINTR);
    if (written > 0) bytes = bytes.subspan(written);
  }
}

// Only root may give a file away, and only a member may choose its group. The group's permissions
// must not pass to another group.
void inherit_access(const Descriptor& file, const struct stat& old) {
  const bool kept_group = ::fchown(file.number, old.st_uid, old.st_gid) == 0 ||
                          ::fchown(file.number, static_cast<uid_t>(-1), old.st_gid) == 0;
  check(::fchmod(file.number, old.st_mode & (kept_group ? 0777 : 0707)) == 0 || errno == EPERM ||
        errno == ENOTSUP);  // Some file systems have no permissions.
}

}  // namespace

Shared<std::byte> contents_of(const fs::path& path) {
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  check(file.number >= 0 && ::fstat(file.number, &status) == 0);
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return {};
  void* const memory = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number, 0);
  if (memory == MAP_FAILED && errno == ENOMEM) throw std::bad_alloc();
  check(memory != MAP_FAILED);
  return {{static_cast<const std::byte*>(memory), size},
          std::shared_ptr<void>(memory, [size](void* start) { ::munmap(start, size); })};
}

void write_draft(const fs::path& draft, const fs::path& old,
                 const std::function<void(const Sink&)>& write) {
  struct stat status{};
  const bool exists = ::stat(old.c_str(), &status) == 0;
  const Descriptor file(draft, O_WRONLY | O_CREAT | O_EXCL, exists ? 0600 : 0666);
  check(file.number >= 0);
  if (exists) inherit_access(file, status);
  write([&](std::span<const std::byte> bytes) { write_all(file, bytes); });
  check(::fsync(file.number) == 0);
}

void rename_over(const fs::path& draft, const fs::path& old) {
  check(std::rename(draft.c_str(), old.c_str()) == 0);
  // Either file is whole, so a folder that cannot be synced is no failure.
  const Descriptor folder(old.parent_path(), O_RDONLY);
  if (folder.number >= 0) ::fsync(folder.number);
}

}  // namespace rankfold::os
