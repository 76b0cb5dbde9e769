#include "backends/cuda/conv/cudnn.h"

#include <cublasLt.h>

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/shared_library.h"

namespace weft::cuda::cudnn {
namespace {

struct Api {
  // cuDNN opens this itself, from fewer folders, and aborts the process if it cannot.
  std::string blas_file = text("libcublasLt.so.{}", CUBLAS_VER_MAJOR);
  SharedLibrary blas{"conv2d", blas_file.c_str()};
  std::string file = text("libcudnn.so.{}", CUDNN_MAJOR);
  SharedLibrary library{"conv2d", file.c_str()};

  WEFT_IMPORT(status_name, cudnnGetErrorString);
  WEFT_IMPORT(last_error, cudnnGetLastErrorString);
  WEFT_IMPORT(create_handle, cudnnCreate);
  WEFT_IMPORT(set_stream, cudnnSetStream);
  WEFT_IMPORT(create, cudnnBackendCreateDescriptor);
  WEFT_IMPORT(destroy, cudnnBackendDestroyDescriptor);
  WEFT_IMPORT(set, cudnnBackendSetAttribute);
  WEFT_IMPORT(get, cudnnBackendGetAttribute);
  WEFT_IMPORT(finalize, cudnnBackendFinalize);
  WEFT_IMPORT(execute, cudnnBackendExecute);
};

const Api& api() {
  static const Api& loaded = *new Api;
  return loaded;
}

void check(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED ||
      status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED) {
    fail<OutOfMemory>("conv2d: cuDNN has no memory to work in; free some, or call empty_cache()");
  }
  std::array<char, 512> reason{};
  api().last_error(reason.data(), reason.size());
  fail<DeviceError>("conv2d: cuDNN failed with {} ({}); WEFT_NO_CUDNN=1 convolves without it",
                    api().status_name(status), reason.data());
}

/// cuDNN calls a size past one of its limits a bad parameter.
void check_accepted(cudnnStatus_t status) {
  const int category = CUDNN_STATUS_CATEGORY(status);
  if (category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM) throw Refusal{};
  check(status);
}

}  // namespace

cudnnHandle_t create_handle(cudaStream_t stream) {
  cudnnHandle_t handle = nullptr;
  check(api().create_handle(&handle));
  check(api().set_stream(handle, stream));
  return handle;
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t kind) {
  cudnnBackendDescriptor_t created = nullptr;
  check(api().create(kind, &created));
  raw_.reset(created, api().destroy);
}

Descriptor& Descriptor::set_values(Name name, Type type, const void* values, int64_t count) {
  check_accepted(api().set(raw_.get(), name, type, count, values));
  return *this;
}

Descriptor& Descriptor::set(Name name, const Descriptor& part) {
  kept_.push_back(part);
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, part.raw_.get());
}

Descriptor& Descriptor::finalize() {
  check_accepted(api().finalize(raw_.get()));
  return *this;
}

int64_t Descriptor::get_values(Name name, Type type, void* values, int64_t most) const {
  int64_t count = 0;
  check_accepted(api().get(raw_.get(), name, type, most, &count, values));
  return values == nullptr ? count : std::min(count, most);
}

int64_t Descriptor::count_parts(Name name) const {
  return get_values(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, nullptr, 0);
}

std::vector<Descriptor> Descriptor::parts(Name name, cudnnBackendDescriptorType_t kind,
                                          int64_t most) const {
  if (most == 0) return {};
  // cuDNN fills in descriptors that the caller has created.
  std::vector<Descriptor> parts;
  std::vector<cudnnBackendDescriptor_t> raw;
  for (int64_t i = 0; i < most; ++i) {
    Descriptor& part = parts.emplace_back(kind);
    part.kept_.push_back(*this);
    raw.push_back(part.raw_.get());
  }
  parts.erase(parts.begin() + get_values(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, raw.data(), most),
              parts.end());
  return parts;
}

void Descriptor::execute(cudnnHandle_t handle, const Descriptor& variant_pack) const {
  check_accepted(api().execute(handle, raw_.get(), variant_pack.raw_.get()));
}

}  // namespace weft::cuda::cudnn
