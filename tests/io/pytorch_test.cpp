#include <string>
#include <vector>

#include "io/pickles.h"
#include "io/samples.h"
#include "support/source_file.h"

namespace weft::test {
namespace {

using namespace pickles;

const std::string checkpoint = source_file("io/from_python.pt");

/// Its storage has three int16.
std::string archive(const std::string& pickle, const ZipMember& extra = {"a/version", "3"}) {
  return zip_file({{"a/data.pkl", program(pickle)}, {"a/data/0", {1, 0, 2, 0, 3, 0}}, extra});
}

NamedTensors load_pickle(const std::string& pickle) { return load_bytes(archive(pickle)); }
Tensor load_value(const std::string& value) { return load_pickle(dict(word("w") + value)).at("w"); }

TEST(PyTorchFile, ReadsACheckpointAsUsersSaveIt) {
  expect_holds(checkpoint, every_dtype(), {.prefix = "dtypes."});
  expect_holds(checkpoint,
               {{"weight", ones({1})},
                {"bias", zeros({1})},
                {"running_mean", zeros({1})},
                {"running_var", ones({1})},
                {"num_batches_tracked", tensor(0)}},
               {.prefix = "model."});
  expect_holds(checkpoint, {{"-7.1", ones({1})}, {"300.0", zeros({1})}}, {.prefix = "others."});
  EXPECT_EQ(load(checkpoint).size(), 24U);
  EXPECT_FALSE(load(checkpoint).at("model.weight").requires_grad());
  EXPECT_FAILS(load(checkpoint, {.prefix = "net."}), IoError, "\"net.\"", "\"dtypes\"");
}

TEST(PyTorchFile, KeepsViewsOnTheirStorage) {
  const NamedTensors views = load(checkpoint, {.prefix = "views."});
  views.at("base").add_(10);
  const Tensor base = arange(10.0, 16.0).view({2, 3});
  EXPECT_IDENTICAL(views.at("tied"), base);
  EXPECT_IDENTICAL(views.at("transposed"), base.transpose(0, 1));
  EXPECT_IDENTICAL(views.at("part"), tensor({14.0, 15.0}));
  EXPECT_IDENTICAL(views.at("expanded"), base[0].expand({2, 3}));
  EXPECT_EQ(views.at("transposed").strides(), Strides(1, 3));
}

TEST(PyTorchFile, ReadsALoneTensorInEitherByteOrder) {
  const TempDir folder;
  const std::string little = folder.write("little", archive(view(0, {2}, {2})));
  EXPECT_IDENTICAL(load_tensor(little).to(int64), tensor({1, 3}));
  EXPECT_FAILS(load(little), IoError, "load_tensor");
  const std::string big = folder.write("big", archive(view(0, {2}, {2}), {"a/byteorder", "big"}));
  EXPECT_IDENTICAL(load_tensor(big).to(int64), tensor({256, 768}));
  EXPECT_TRUE(load_pickle(call("collections", "OrderedDict", "")).empty());
}

TEST(PyTorchFile, MakesNoCall) {
  const TempDir folder;
  const std::string make_folder = call("os", "mkdir", word(folder / "made"));
  EXPECT_FAILS(load_pickle(make_folder), IoError, "os.mkdir", "state_dict");
  EXPECT_EQ(load_pickle(dict(word("x") + make_folder + word("w") + view(0, {}, {}))).size(), 1U);
  EXPECT_TRUE(folder.names().empty());
}

TEST(PyTorchFile, NamesWhatIsNotAStateDict) {
  const std::string one = view(0, {}, {});
  EXPECT_FAILS(load_bytes(archive("N", {"a/constants.pkl", ""})), IoError, "TorchScript");
  EXPECT_FAILS(load_bytes("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19."), IoError,
               "legacy");
  EXPECT_FAILS(load_bytes("\x80\x04}\x94."), IoError, "plain Python pickle");
  EXPECT_FAILS(load_value(call("models", "Net", "") + dict(word("weight") + one) + "b"), IoError,
               "\"w\"", "models.Net", "state_dict");
  EXPECT_FAILS(load_value(call("torch._utils", "_rebuild_sparse_tensor", one)), IoError,
               "not dense");
  EXPECT_FAILS(load_value(view(0, {}, {}, "ComplexFloatStorage")), IoError, "ComplexFloatStorage");
  EXPECT_FAILS(load_value(integer(1)), IoError, "no tensors");
  EXPECT_FAILS(load_value(dict("N" + one)), IoError, "neither text nor an integer");
  EXPECT_FAILS(load_pickle(dict(word("a.b") + one + word("a") + dict(word("b") + one))), IoError,
               "two tensors", "\"a.b\"");
}

TEST(PyTorchFile, SkipsWhatIsOutsideThePrefix) {
  const std::string one = view(0, {}, {});
  const std::string object = call("torch.optim", "Adam", "") + dict(word("state") + one) + "b";
  const std::string complex = view(0, {}, {}, "ComplexFloatStorage");
  const TempDir folder;
  const std::string path = folder.write(
      "run",
      archive(dict(word("mode") + object + word("models") + complex + "N" + one + word("model") +
                   dict(word("a.w") + one + word("b") + "(" + complex + one + "t") +
                   word("model.a.v") + one)));
  EXPECT_EQ(load(path, {.prefix = "model.a."}).size(), 2U);
  EXPECT_TRUE(load(path, {.prefix = "model.a"}).contains(".w"));
  EXPECT_EQ(load(path, {.prefix = "model.b.1"}).size(), 1U);
  EXPECT_FAILS(load(path, {.prefix = "model."}), IoError, "\"model.b.0\"", "ComplexFloatStorage");
  EXPECT_FAILS(load(path, {.prefix = "mode."}), IoError, "torch.optim.Adam");
  EXPECT_FAILS(load(path, {.prefix = "net."}), IoError, "no name that begins with \"net.\"");
}

TEST(PyTorchFile, KeepsViewsInsideTheirStorage) {
  EXPECT_IDENTICAL(load_value(view(2, {1}, {INT64_MAX})).to(int64), tensor({3}));
  EXPECT_EQ(load_value(view(99, {0, 2}, {9, 9})).shape(), Shape(0, 2));
  for (const std::string& outside : {view(3, {}, {}), view(1, {3}, {1}), view(0, {2, 2}, {2, 1}),
                                     view(INT64_MAX, {1}, {1}), view(0, {5}, {int64_t{1} << 62})}) {
    EXPECT_FAILS(load_value(outside), IoError, "\"w\" reaches past");
  }
  for (const std::string& wrong : {view(-1, {1}, {1}), view(2, {2}, {-1}), view(0, {1}, {})}) {
    EXPECT_FAILS(load_value(wrong), IoError, "\"w\"", "corrupt");
  }
  EXPECT_FAILS(load_value(view(0, {INT64_MAX, 2}, {0, 0})), IoError, "overflows");
  for (const int64_t rows : {0, 1}) {
    EXPECT_FAILS(load_value(view(0, {rows, int64_t{1} << 61}, {0, 0})), IoError, "overflows");
  }
  EXPECT_FAILS(load_value(view(0, std::vector<int64_t>(13, 1), {})), IoError, "12 dimensions");
  EXPECT_FAILS(load_value("(" + view(0, {}, {}, "ByteStorage") + view(0, {}, {}) + "t"), IoError,
               "another dtype");
}

TEST(PyTorchFile, BoundsItsWork) {
  EXPECT_FAILS(load_pickle("]" + std::string(100'000, '\x85')), IoError, "64 deep");
  EXPECT_FAILS(load_pickle(std::string(2'000'001, ']')), IoError, "limit of 2000000 objects");
  EXPECT_FAILS(load_pickle("Nr\xff\xff\xff\x7f"), IoError, "memo");
  EXPECT_FAILS(load_pickle("X\xff\xff\xff\xff"), IoError, "ends early");
  // Each tuple holds the one before it a hundred times.
  std::string widening = "N";
  for (int level = 0; level < 8; ++level) widening += "q\1(h\1" + std::string(99, '2') + "t";
  EXPECT_FAILS(load_pickle(widening), IoError, "limit of 16000000 values");
  // One long key is in the name of each of 40 tensors.
  const std::string many = "(" + view(0, {}, {}) + std::string(39, '2') + "t";
  EXPECT_FAILS(load_pickle(dict(word(std::string(1'000'000, 'k')) + many)), IoError,
               "names past the limit of 32000000");
  // A dict that holds itself.
  EXPECT_EQ(load_pickle("}q\1(" + word("self") + "h\1" + word("w") + view(0, {}, {}) + "u").size(),
            1U);
}

TEST(PyTorchFile, ReadsOrRefusesEveryMutation) {
  const std::string parameter =
      call("torch._utils", "_rebuild_parameter", view(1, {2}, {1}) + "\x88}");
  const auto read = [](const std::string& pickle) {
    for (const auto& [name, value] : load_pickle(pickle)) EXPECT_LE(value.storage_offset(), 2);
  };
  EXPECT_GT(count_refused_mutations(dict(word("w") + parameter), read), 300);
}

}  // namespace
}  // namespace weft::test
