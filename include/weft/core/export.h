#pragma once

/// Marks what the library exports. Every other symbol is hidden.
#define WEFT_API __attribute__((visibility("default")))
