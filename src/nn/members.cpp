#include "weft/nn/members.h"

#include <set>

#include "core/fail.h"
#include "nn/member_visitor.h"

namespace weft {

detail::MemberVisitor::MemberVisitor(const nn::Module& root) {
  // members() only shows what a module holds, so one overload serves const modules too.
  nn::Members(*this, "")("", const_cast<nn::Module&>(root));

  std::set<std::string_view> keys;
  for (const Entry& entry : tensors) {
    if (!keys.insert(entry.key).second) {
      fail<IndexError>("members: two tensors have the key \"{}\"; give each member its own name",
                       entry.key);
    }
  }
}

namespace nn {

using Role = detail::MemberVisitor::Role;

Members& Members::operator()(std::string_view name, Tensor& parameter) {
  if (parameter.defined()) {
    visitor_->tensors.push_back({key(name), parameter, Role::parameter, &parameter});
  }
  return *this;
}

Members& Members::buffer(std::string_view name, Tensor& buffer, const BufferOptions& options) {
  const Role role = options.persistent ? Role::buffer : Role::transient_buffer;
  if (buffer.defined()) visitor_->tensors.push_back({key(name), buffer, role, &buffer});
  return *this;
}

Members& Members::operator()(std::string_view name, Module& module) {
  const size_t position = visitor_->modules.size();
  visitor_->modules.push_back({key(name), &module, visitor_->depth, visitor_->tensors.size(), 0});
  Members inner(*visitor_, key(name));
  ++visitor_->depth;
  module.members(inner);
  --visitor_->depth;
  visitor_->modules[position].end_tensor = visitor_->tensors.size();
  return *this;
}

std::string Members::key(std::string_view name) const {
  std::string joined = prefix_;
  if (!joined.empty() && !name.empty()) joined += '.';
  joined += name;
  return joined;
}

}  // namespace nn
}  // namespace weft
