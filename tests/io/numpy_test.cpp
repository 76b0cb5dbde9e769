#include <string>

#include "io/samples.h"
#include "support/source_file.h"

namespace weft::test {
namespace {

const std::string from_numpy = source_file("io/from_python.npz");

NamedTensors numpys_dtypes() {
  NamedTensors tensors = every_dtype();
  tensors.erase("bfloat16");
  return tensors;
}

Tensor load_npy(const std::string& bytes) { return load_tensor(scratch_file(bytes)); }

TEST(Npz, ReadsWhatNumPyCompressed) {
  expect_holds(from_numpy, numpys_dtypes(), {.prefix = "plain/"});
  expect_holds(from_numpy, numpys_dtypes(), {.prefix = "big/"});
  const DeviceScope elsewhere(Device::meta());
  const NamedTensors loaded = load(from_numpy);
  EXPECT_EQ(loaded.size(), 25U);
  const DeviceScope back(Device::cpu());
  EXPECT_IDENTICAL(loaded.at("fortran"), arange(24).view({2, 3, 4}));
  EXPECT_IDENTICAL(loaded.at("version2"), arange(3));
  EXPECT_IDENTICAL(loaded.at("version3"), arange(3));
  EXPECT_TRUE(load_metadata(from_numpy).empty());
}

TEST(Npz, SavesAnyLayoutAndName) {
  const TempDir folder;
  NamedTensors tensors = numpys_dtypes();
  tensors.set("é/日本.npy", arange(600'000).view({2, -1}).transpose(0, 1) / 1000);
  tensors.set("on a GPU", ones({2}, {.device = Device::cuda()}).expand({3, 2}));
  save(tensors, folder / "plain.NPZ");
  save(tensors, folder / "small.npz", {.compress = true});
  expect_holds(folder / "plain.NPZ", tensors);
  expect_holds(folder / "small.npz", tensors);
  EXPECT_TRUE(read_file(folder / "plain.NPZ").starts_with("PK"));
  EXPECT_LT(read_file(folder / "small.npz").size(), read_file(folder / "plain.NPZ").size());
  save({}, folder / "none.npz");
  EXPECT_TRUE(load(folder / "none.npz").empty());
}

TEST(Npz, RefusesToLoseAnything) {
  const TempDir folder;
  const NamedTensors one{{"w", ones({1})}};
  EXPECT_FAILS(save(every_dtype(), folder / "w.npz"), DTypeError, "\"bfloat16\"", "safetensors");
  EXPECT_FAILS(save(one, folder / "w.PT"), IoError, "does not write", "use .safetensors");
  EXPECT_FAILS(save(ones(1), folder / "w.pth"), IoError, "does not write", "use .npy");
  EXPECT_FAILS(save(one, folder / "w.npz", {.metadata = {{"a", "b"}}}), IoError, "metadata");
  EXPECT_FAILS(save(one, folder / "w", {.compress = true}), IoError, "use .npz");
  EXPECT_FAILS(save(one, folder / "w.npy"), IoError, "no names");
  EXPECT_FAILS(save(ones({1}), folder / "w.npz"), IoError, "{{\"name\", tensor}}");
  EXPECT_FAILS(save(ones({1}, {.device = Device::meta()}), folder / "w.npy"), DeviceError, "meta");
  EXPECT_FAILS(save({{std::string("a\0b", 3), ones({1})}}, folder / "w.npz"), IoError, "name");
  EXPECT_FAILS(save({{"caf\xe9", ones({1})}}, folder / "w.npz"), IoError, "UTF-8");
  EXPECT_TRUE(folder.names().empty());
}

TEST(Npz, NamesDamage) {
  const std::string array = npy_file(npy_header("'|u1'", "(2,)"), "ab");
  const std::string whole = zip_file({{"w.npy", array}});
  EXPECT_IDENTICAL(load_bytes(whole).at("w").to(int64), tensor({97, 98}));
  for (size_t length = 4; length < whole.size(); ++length) {
    EXPECT_FAILS(load_bytes(whole.substr(0, length)), IoError, "truncated") << length;
  }
  std::string flipped = whole;
  flipped[whole.find("abPK")] = 'x';
  EXPECT_FAILS(load_bytes(flipped), IoError, "\"w.npy\"", "CRC");
  EXPECT_FAILS(load_bytes(zip_file({{"w.npy", array}, {"w.npy", array}})), IoError, "twice");
  EXPECT_FAILS(load_bytes(zip_file({{"w.npy", array + "c"}})), IoError, "1 bytes after");
  EXPECT_FAILS(load_bytes(zip_file({{"notes.txt", "hello"}})), IoError, "zip archive", "notes.txt");
  EXPECT_GT(count_refused_mutations(whole, load_bytes), 100);
}

TEST(Npz, DoesNotAllocateAFalseClaim) {
  // A deflate block that is not the last, and is stored as it is.
  const auto block = [](const std::string& bytes) {
    return '\0' + little_endian(bytes.size(), 2) + little_endian(~bytes.size(), 2) + bytes;
  };
  std::string stream = block(npy_file(npy_header("'|u1'", "(900000000,)")));
  EXPECT_FAILS(load_bytes(zip_file({{"w.npy", stream, 1'000'000'000}})), IoError,
               "claims 1000000000 bytes");

  while (stream.size() < 1'000'000) stream += block(std::string(60'000, 'x'));
  reset_peak_memory_stats();
  const int64_t before = memory_stats().peak_allocated_bytes;
  EXPECT_FAILS(load_bytes(zip_file({{"w.npy", stream, 1'000'000'000}})), IoError, "\"w.npy\"");
  EXPECT_LT(memory_stats().peak_allocated_bytes - before, 16'000'000);
}

TEST(Npy, SavesAsNumPyDoes) {
  const TempDir folder;
  save(tensor({1, -2}, {.dtype = int16}), folder / "w.npy");
  std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  header.resize(117, ' ');
  EXPECT_EQ(read_file(folder / "w.npy"), npy_file(header + '\n', little_endian(0xfffe'0001, 4)));
  for (const auto& [name, value] : numpys_dtypes()) {
    save(value, folder / "w.npy");
    EXPECT_IDENTICAL(load_tensor(folder / "w.npy"), value) << name;
  }
  EXPECT_FAILS(load(folder / "w.npy"), IoError, "load_tensor");
  EXPECT_FAILS(load_tensor(from_numpy), IoError, "load_tensor: ", "25 tensors");
}

TEST(Npy, ReadsAnySpellingOfItsHeader) {
  const Tensor loaded = load_npy(npy_file(R"({"shape":(2L,3L),"fortran_order":True,"descr":"u1"})",
                                          std::string{0, 3, 1, 4, 2, 5}));
  EXPECT_IDENTICAL(loaded.to(int64), tensor({{0, 1, 2}, {3, 4, 5}}));
  EXPECT_TRUE(loaded.is_contiguous());
  EXPECT_IDENTICAL(load_npy(npy_file(npy_header("'|b1'", "()"), "\7")).to(int64), tensor(1));
}

TEST(Npy, NamesWhatItCannotRead) {
  const auto with = [](const std::string& descr, const std::string& shape) {
    return load_npy(npy_file(npy_header(descr, shape), "12345678"));
  };
  EXPECT_FAILS(with("'<c8'", "()"), IoError, "<c8", "astype");
  EXPECT_FAILS(with("''", "()"), IoError, "astype");
  EXPECT_FAILS(with("'|O'", "()"), IoError, "Python objects");
  EXPECT_FAILS(with("[('x', '<f4')]", "()"), IoError, "records");
  EXPECT_FAILS(with("'<f4'", "(-1,)"), IoError, "a size from 0");
  EXPECT_FAILS(with("'<f4'", "(9223372036854775808,)"), IoError, "a size from 0");
  EXPECT_FAILS(with("'<f4'", "(0, 4294967296, 4294967296)"), IoError, "overflows");
  EXPECT_FAILS(with("'|u1'", "(0, 4611686018427387904)"), IoError, "overflows");
  EXPECT_FAILS(with("'<f4'", "(1,1,1,1,1,1,1,1,1,1,1,1,1)"), IoError, "12 dimensions");
  EXPECT_FAILS(with("'<f4'", "(1000000000000,)"), IoError, "8 bytes left", "4000000000000");
  EXPECT_FAILS(load_npy(npy_file("{'descr': '<f4'}")), IoError, "lacks");
  EXPECT_FAILS(load_npy("\x93NUMPY\4\1ab"), IoError, "version 4");
  EXPECT_FAILS(load_npy("\x93NUMPY\2\1\xff\xff\xff\xff"), IoError, "limit of 1048576");

  const std::string whole = npy_file(npy_header("'<f4'", "(1, 2)"), "12345678");
  for (size_t length = 6; length < whole.size(); ++length) {
    EXPECT_FAILS(load_npy(whole.substr(0, length)), IoError, "truncated") << length;
  }
  EXPECT_GT(count_refused_mutations(whole, load_npy), 100);
}

}  // namespace
}  // namespace weft::test
