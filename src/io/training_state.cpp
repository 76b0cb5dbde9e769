// A checkpoint is a safetensors file. A part's tensors are named "part.key", or "part" if it is a
// single one, and the format's version is in the metadata.

#include "weft/io/training_state.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "core/fail.h"
#include "core/replica.h"
#include "io/paths.h"
#include "io/quote.h"
#include "nn/state_dict.h"

namespace weft {
namespace {

constexpr int format_version = 1;
constexpr const char* version_key = "weft_checkpoint_version";

using StatesByPart = std::map<std::string, NamedTensors>;

void check_version(const std::string& path) {
  const Metadata metadata = load_metadata(path);
  const auto found = metadata.find(version_key);
  if (found == metadata.end()) {
    fail<IoError>("load_checkpoint: {} is not a checkpoint; read plain weights with load()", path);
  }
  const std::string& written = found->second;
  const char* const end = written.data() + written.size();
  int version = 0;
  if (std::from_chars(written.data(), end, version).ptr != end || version < 1) {
    fail<IoError>("load_checkpoint: {} has {} for its format's version", path,
                  io::quoted_name(written));
  }
  if (version > format_version) {
    fail<IoError>(
        "load_checkpoint: {} has format version {}, and this Weft reads up to {}; use a later Weft",
        path, version, format_version);
  }
}

StatesByPart split_by_part(const NamedTensors& tensors) {
  StatesByPart states;
  for (const auto& [name, tensor] : tensors) {
    const size_t dot = name.find('.');
    states[name.substr(0, dot)].set(dot == std::string::npos ? "" : name.substr(dot + 1), tensor);
  }
  return states;
}

/// One tensor as a module, under the empty key.
struct Lone : nn::Module {
  explicit Lone(Tensor given) : tensor(std::move(given)) {}
  void members(nn::Members& m) override { m("", tensor); }

  Tensor tensor;
};

NamedTensors cloned(const NamedTensors& state) {
  NamedTensors copy;
  for (const auto& [key, tensor] : state) copy.set(key, tensor.detach().clone());
  return copy;
}

}  // namespace

struct detail::TrainingStateAccess {
  using Part = TrainingState::Part;

  static const std::string& name_of(const Part& part) { return part.name_; }

  static NamedTensors gather(const TrainingState& state) {
    NamedTensors tensors;
    for (const Part& part : state.parts_) {
      for (const auto& [key, tensor] : part.get_()) {
        tensors.set(key.empty() ? part.name_ : text("{}.{}", part.name_, key), tensor);
      }
    }
    return tensors;
  }

  static void check_names(const TrainingState& state, const StatesByPart& saved, bool strict) {
    std::string problems;
    for (const Part& part : state.parts_) {
      if (saved.contains(part.name_) || part.get_().empty()) continue;
      problems += text("\n  the file lacks {}", io::quoted_name(part.name_));
    }
    for (const auto& [name, tensors] : saved) {
      if (!strict || std::ranges::count(state.parts_, name, name_of) > 0) continue;
      problems += text("\n  the file also has {}; name it, or pass {{.strict = false}}",
                       io::quoted_name(name));
    }
    if (!problems.empty()) fail<Error>("the parts differ{}", problems);
  }

  /// Modules are too big to copy, so they are checked first and set last. Each other part is put
  /// back as it was, if a later one refuses.
  static void restore(const TrainingState& state, StatesByPart& saved) {
    const auto call = [&](const Part& part, const auto& function) {
      try {
        function(saved[part.name_]);
      } catch (const OutOfMemory&) {
        throw;
      } catch (const Error& error) {
        fail<Error>("in {}: {}", io::quoted_name(part.name_), error.what());
      }
    };
    for (const Part& part : state.parts_) {
      if (part.check_) call(part, part.check_);
    }

    std::vector<std::pair<const Part*, NamedTensors>> changed;
    try {
      // Loaders go after the others, since any load changes where their next loop starts.
      for (const bool loaders : {false, true}) {
        for (const Part& part : state.parts_) {
          if (part.check_ || part.is_loader_ != loaders) continue;
          NamedTensors before = cloned(part.get_());
          call(part, part.set_);
          changed.emplace_back(&part, std::move(before));
        }
      }
    } catch (...) {
      for (const auto& [part, before] : changed) part->set_(before);
      throw;
    }
  }

  static void set_checked(const TrainingState& state, StatesByPart& saved) {
    for (const Part& part : state.parts_) {
      if (part.check_) part.set_(saved[part.name_]);
    }
  }
};

using Access = detail::TrainingStateAccess;

TrainingState::Part::Part(std::string name, nn::Module& module)
    : name_(std::move(name)),
      get_([&module] { return module.state_dict(); }),
      set_([&module](const NamedTensors& state) { nn::load_checked_state(module, state); }),
      check_([&module](const NamedTensors& state) { nn::check_state(module, state, true); }) {}

TrainingState::Part::Part(std::string name, Generator& generator) : name_(std::move(name)) {
  hold_one([&generator] { return generator.get_state(); },
           [&generator](const Tensor& state) { generator.set_state(state); });
}

TrainingState::Part::Part(std::string name, Tensor& tensor)
    : name_(std::move(name)),
      get_([&tensor] { return NamedTensors{{"", tensor}}; }),
      set_([&tensor](const NamedTensors& state) { nn::load_checked_state(Lone(tensor), state); }),
      check_([&tensor](const NamedTensors& state) { nn::check_state(Lone(tensor), state, true); }) {
}

void TrainingState::Part::hold_one(std::function<Tensor()> get,
                                   std::function<void(const Tensor&)> set) {
  get_ = [get = std::move(get)] { return NamedTensors{{"", get()}}; };
  set_ = [set = std::move(set)](const NamedTensors& state) {
    if (state.size() != 1 || !state.contains("")) fail<Error>("the file has no single value there");
    set(state.at(""));
  };
}

TrainingState::TrainingState(std::initializer_list<Part> parts) {
  add({"default_generator", default_generator()});
  for (const Part& part : parts) add(part);
}

void TrainingState::add(Part part) {
  const std::string& name = Access::name_of(part);
  if (name.empty() || name.find('.') != std::string::npos) {
    fail<Error>("TrainingState: a part is named {}; give it a name without dots",
                io::quoted_name(name));
  }
  if (std::ranges::count(parts_, name, Access::name_of) > 0) {
    fail<Error>("TrainingState: two parts are named {}", io::quoted_name(name));
  }
  parts_.push_back(std::move(part));
}

void save_checkpoint(const TrainingState& state, const std::string& path,
                     const SaveOptions& options) {
  // Before the other ranks leave, or they would wait for one that has thrown.
  constexpr std::array other_formats{".pt", ".pth", ".npy", ".npz"};
  if (std::ranges::count(other_formats, io::lowercase_extension(path)) > 0) {
    fail<IoError>("save_checkpoint: {} names another format; use .safetensors", path);
  }
  if (replica() != 0) return;
  SaveOptions versioned = options;
  versioned.metadata[version_key] = std::to_string(format_version);
  save(Access::gather(state), path, versioned);
}

void load_checkpoint(const TrainingState& state, const std::string& path,
                     const LoadCheckpointOptions& options) {
  check_version(path);
  StatesByPart saved = split_by_part(load(path));
  try {
    Access::check_names(state, saved, options.strict);
    Access::restore(state, saved);
  } catch (const OutOfMemory&) {
    throw;  // It is no fault of the file's.
  } catch (const Error& error) {
    fail<IoError>("load_checkpoint: nothing was restored from {}: {}", path, error.what());
  }
  Access::set_checked(state, saved);
}

}  // namespace weft
