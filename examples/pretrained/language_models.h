#pragma once

#include <memory>
#include <string>

#include "networks/language_model.h"
#include "text/tokens.h"

namespace examples {

/// A frozen GPT-2 or Llama, from a folder as `transformers` saves it. A setting in its config.json
/// that would change the result and is not supported is refused by name.
[[nodiscard]] std::unique_ptr<LanguageModel> load_language_model(const std::string& folder,
                                                                 weft::Device device,
                                                                 weft::DType dtype = weft::float32);

/// The tokens that start and end a text. Either list may be empty.
struct TextMarks {
  Tokens start;
  Tokens ends;
};

[[nodiscard]] TextMarks load_text_marks(const std::string& folder);

}  // namespace examples
