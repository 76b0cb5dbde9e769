// Takes the place of the nccl_ files in a build that has no nccl.h.

#include "core/fail.h"
#include "dist/transport.h"

namespace weft::dist {
namespace {

[[noreturn]] void fail_without_nccl(std::string_view op) {
  fail<DeviceError>(
      "{}: CUDA tensors need NCCL, and weft::dist was built without it; install NCCL beside the "
      "CUDA toolkit and build Weft again",
      op);
}

}  // namespace

void load_nccl(std::string_view op) { fail_without_nccl(op); }

std::unique_ptr<Transport> make_nccl_transport(const Communicator& /*ranks*/, Device /*gpu*/,
                                               Lane /*lane*/) {
  fail_without_nccl("dist");
}

}  // namespace weft::dist
