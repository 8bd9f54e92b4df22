#pragma once

#include <atomic>
#include <memory>

namespace rankfold {

/// A value that is made on first use. Threads that race each make one, and all get the first: a
/// lock held during the making would stay shut for ever in a forked child.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  /// The arguments are those of T's constructor.
  template <class... Arguments>
  const T& get(const Arguments&... arguments) const {
    const T* known = value_;
    if (known != nullptr) return *known;
    auto made = std::make_unique<const T>(arguments...);
    return value_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace rankfold
