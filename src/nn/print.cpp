#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <ostream>
#include <span>
#include <typeinfo>

#include "core/fail.h"
#include "nn/member_visitor.h"

namespace weft {

std::string detail::class_name(const nn::Module& module) {
  const char* const mangled = typeid(module).name();
  const std::unique_ptr<char, void (*)(void*)> full(
      abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free);

  std::string name;
  int brackets = 0;
  for (const char letter : std::string_view(full ? full.get() : mangled)) {
    if (letter == '<') ++brackets;
    if (brackets == 0) name += letter;
    if (letter == '>') --brackets;
  }
  return name.substr(name.rfind(':') + 1);
}

namespace nn {
namespace {

using Submodules = std::span<const detail::MemberVisitor::Submodule>;

/// Prints the first of `modules` with those inside it, and returns the rest.
Submodules print(Submodules modules, std::string& out) {
  const auto& parent = modules.front();
  modules = modules.subspan(1);
  const auto next_is_inside = [&] { return !modules.empty() && modules[0].depth > parent.depth; };
  const std::string settings = parent.module->extra_repr();
  const std::string indent(2 * static_cast<size_t>(parent.depth), ' ');

  out += detail::class_name(*parent.module) + '(';
  if (!next_is_inside()) {
    out += settings + ')';
    return modules;
  }
  if (!settings.empty()) out += text("\n{}  {}", indent, settings);
  while (next_is_inside()) {
    std::string_view name = std::string_view(modules[0].key).substr(parent.key.size());
    if (name.starts_with('.')) name.remove_prefix(1);
    out += text("\n{}  ({}): ", indent, name);
    modules = print(modules, out);
  }
  out += text("\n{})", indent);
  return modules;
}

}  // namespace

std::string to_string(const Module& module) {
  const detail::MemberVisitor found(module);
  std::string out;
  print(found.modules, out);
  return out;
}

std::ostream& operator<<(std::ostream& out, const Module& module) {
  return out << to_string(module);
}

}  // namespace nn
}  // namespace weft
