#pragma once

#include <iosfwd>

namespace weft::test {

/// Makes a test of each row, named Rows/<family>.<op>/<number>.
void register_rows();

/// Writes every sample as a line of JSON, for fixtures/remake.py.
void dump_samples(std::ostream& out);

}  // namespace weft::test
