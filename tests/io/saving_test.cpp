// What holds for every writer, whatever the format.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "io/samples.h"
#include "io/scarcity.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;
using Writer = std::function<void(const Tensor&, const std::string& path)>;

void save_named(const Tensor& x, const std::string& path) { save({{"w", x}}, path); }

/// By a name for the file that each writes.
const std::map<std::string, Writer> writers{
    {"w.safetensors", save_named},
    {"w.npz", save_named},
    {"w.npy", [](const Tensor& x, const std::string& path) { save(x, path); }},
    {"small.npz",
     [](const Tensor& x, const std::string& path) { save({{"w", x}}, path, {.compress = true}); }},
    {"checkpoint", [](Tensor x, const std::string& path) { save_checkpoint({{"w", x}}, path); }},
    {"trace.json", [](const Tensor& x, const std::string& path) {
       Profiler profiler;
       const RecordFunction range(std::string(x.numel(), 'x'));
       profiler.export_chrome_trace(path);
     }}};

/// A folder in which one save has succeeded.
struct Save : testing::Test {
  Save() { save(earlier, path); }

  TempDir folder;
  std::string path = folder / "w";
  NamedTensors earlier{{"w", ones({3})}};
  NamedTensors later{{"w", zeros({2})}};
  Tensor large = arange(10'000);
};

TEST_F(Save, OnAFullDiskLeavesTheEarlierFileAndNothingElse) {
  for (const auto& [name, write] : writers) {
    SCOPED_TRACE(name);
    const std::string file = folder / name;
    write(large, file);
    const std::string whole = read_file(file);
    const Names names = folder.names();
    const int64_t descriptors = count_descriptors();
    const int64_t bytes = memory_stats().allocated_bytes;

    // In the header, in the elements, and in an archive's closing directory.
    for (const size_t room : {size_t{0}, size_t{20}, whole.size() / 2, whole.size() - 30}) {
      for (const std::string& target : {file, folder / ("new-" + name)}) {
        EXPECT_FAILS(with_disk_room(room, [&] { write(large, target); }), IoError, "cannot write",
                     target, "too large");
      }
      EXPECT_TRUE(read_file(file) == whole) << room;
    }
    EXPECT_EQ(folder.names(), names);
    EXPECT_EQ(count_descriptors(), descriptors);
    EXPECT_EQ(memory_stats().allocated_bytes, bytes);

    write(ones({3}), file);
    EXPECT_LT(read_file(file).size(), whole.size() / 2);
  }
}

TEST_F(Save, ThatIsKilledLeavesTheEarlierFileAndNothingElse) {
  for (const auto& [name, write] : writers) {
    write(ones({3}), folder / name);
    const std::string whole = read_file(folder / name);
    const pid_t child = fork();
    if (child == 0) {
      const ScopedLimit disk(RLIMIT_FSIZE, 5000);
      std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });
      write(large, folder / name);
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) << name;
    EXPECT_TRUE(read_file(folder / name) == whole) << name;
  }

  const int unnamed = open(folder.path().c_str(), O_WRONLY | O_TMPFILE, 0600);
  if (unnamed < 0) GTEST_SKIP() << "this disk has no files without names, so some litter may stay";
  ::close(unnamed);
  EXPECT_EQ(folder.names().size(), 1 + writers.size());
}

TEST_F(Save, OverAMappedFileLeavesItsTensorsAlone) {
  for (const auto& [name, write] : writers) {
    save({{"w", large}}, path);
    fs::rename(path, folder / name);
    const Tensor mapped = load(folder / name).at("w");
    ASSERT_NE(read_file("/proc/self/maps").find(folder / name), std::string::npos);
    // From the mapping itself, and then with a file that is too short to back it.
    write(mapped, folder / name);
    write(ones({1}), folder / name);
    EXPECT_IDENTICAL(mapped, large) << name;
  }
}

TEST_F(Save, RefusesWhatTheFormatCannotHold) {
  EXPECT_FAILS(save({{"a", Tensor()}}, path), Error, "\"a\"", "undefined");
  EXPECT_FAILS(save({{"a", ones({1}, {.device = Device::meta()})}}, path), DeviceError, "\"a\"",
               "meta");
  EXPECT_FAILS(save({{"__metadata__", ones({1})}}, path), IoError, "reserves");
  EXPECT_FAILS(save({{"caf\xe9", ones({1})}}, path), IoError, "UTF-8");
  EXPECT_FAILS(save(later, path, {.metadata = {{"a", "\xff"}}}), IoError, "UTF-8");
  expect_holds(path, earlier);
  EXPECT_EQ(folder.names(), Names{"w"});
}

TEST_F(Save, RefusesWhatIsNotAFile) {
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  fs::create_symlink("loop", folder / "loop");
  EXPECT_FAILS(save(later, ""), IoError, "empty");
  EXPECT_FAILS(save(later, folder.path()), IoError, "folder");
  EXPECT_FAILS(save(later, folder / "pipe"), IoError, "not a regular file");
  EXPECT_FAILS(save(later, folder / "loop"), IoError, "symbolic links");
  EXPECT_FAILS(save(later, folder / "absent/w"), IoError, "absent/w", "No such file");
  EXPECT_EQ(folder.names(), (Names{"loop", "pipe", "w"}));
}

TEST_F(Save, RefusesAReadOnlyFile) {
  if (geteuid() == 0) GTEST_SKIP() << "no file is read-only to root";
  fs::permissions(path, fs::perms::owner_read);
  EXPECT_FAILS(save(later, path), IoError, "Permission denied");
  expect_holds(path, earlier);
}

TEST_F(Save, KeepsPermissions) {
  for (const mode_t mode : {0600, 0666}) {
    ASSERT_EQ(chmod(path.c_str(), mode), 0);
    save(later, path);
    EXPECT_EQ(static_cast<mode_t>(fs::status(path).permissions()), mode);
  }
}

TEST_F(Save, WritesThroughLinks) {
  fs::create_symlink("w", folder / "link");
  fs::create_symlink("new", folder / "dangling");
  save(later, folder / "link");
  save(later, folder / "dangling");
  EXPECT_TRUE(fs::is_symlink(folder / "link") && fs::is_symlink(folder / "dangling"));
  expect_holds(path, later);
  expect_holds(folder / "new", later);
}

}  // namespace
}  // namespace weft::test
