#pragma once

#include <string_view>

namespace weft {

/// One of NVIDIA's libraries. They take hundreds of megabytes and need not be installed, so each
/// is opened by the first op that calls it. None is ever closed.
class SharedLibrary {
 public:
  /// Throws a `DeviceError` that names `op` and `file`, if it cannot be opened.
  SharedLibrary(std::string_view op, const char* file);

  /// Converts to any pointer to a function. Throws a `DeviceError` if there is no such symbol.
  struct Symbol {
    void* address;

    template <class Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }
  };
  [[nodiscard]] Symbol operator[](const char* name) const;

 private:
  std::string_view op_;
  const char* file_;
  void* handle_ = nullptr;
};

}  // namespace weft

/// Declares `member` as the function `name` of the `library` in scope.
#define WEFT_IMPORT(member, name) decltype(&name) member = library[#name]
