#include <windows.h>

#include <algorithm>
#include <memory>
#include <system_error>
#include <vector>

#include "io/os.h"

namespace rankfold::os {
namespace {

namespace fs = std::filesystem;

void check(bool succeeded) {
  if (!succeeded) throw std::system_error(static_cast<int>(GetLastError()), std::system_category());
}

auto open(const fs::path& path, DWORD access, DWORD creation, SECURITY_ATTRIBUTES* rights) {
  const HANDLE file = CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_DELETE, rights,
                                  creation, FILE_ATTRIBUTE_NORMAL, nullptr);
  check(file != INVALID_HANDLE_VALUE);
  return std::unique_ptr<void, decltype(&CloseHandle)>(file, CloseHandle);
}

// With ReadFile or WriteFile, which count in 32 bits.
template <class Byte>
void transfer_all(const auto& transfer, HANDLE file, std::span<Byte> bytes) {
  for (DWORD done = 0; !bytes.empty(); bytes = bytes.subspan(done)) {
    const auto size = static_cast<DWORD>(std::min<std::size_t>(bytes.size(), 1 << 24));
    check(transfer(file, bytes.data(), size, &done, nullptr));
    if (done == 0) throw std::system_error(std::make_error_code(std::errc::io_error));
  }
}

// Empty if the file is not there, or its file system keeps no rights.
std::vector<std::byte> access_rights_of(const fs::path& path) {
  DWORD size = 0;
  GetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<std::byte> rights(size);
  check(size == 0 ||
        GetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, rights.data(), size, &size));
  return rights;
}

}  // namespace

// Read, not mapped: Windows would not let a mapped file be replaced.
Shared<std::byte> contents_of(const fs::path& path) {
  const auto file = open(path, GENERIC_READ, OPEN_EXISTING, nullptr);
  LARGE_INTEGER size{};
  check(GetFileSizeEx(file.get(), &size));
  Array<std::byte> bytes(size.QuadPart);
  transfer_all(ReadFile, file.get(), std::span(bytes));
  return bytes;
}

void write_draft(const fs::path& draft, const fs::path& old,
                 const std::function<void(const Sink&)>& write) {
  std::vector<std::byte> rights = access_rights_of(old);
  SECURITY_ATTRIBUTES attributes{sizeof attributes, rights.empty() ? nullptr : rights.data(),
                                 FALSE};
  const auto file = open(draft, GENERIC_WRITE, CREATE_NEW, &attributes);
  write([&](std::span<const std::byte> bytes) { transfer_all(WriteFile, file.get(), bytes); });
  check(FlushFileBuffers(file.get()));
}

void rename_over(const fs::path& draft, const fs::path& old) {
  check(
      MoveFileExW(draft.c_str(), old.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH));
}

}  // namespace rankfold::os
