// What differs between platforms. The same expectations hold on all of them.

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "anfer/anfer.h"
#include "anfer/files.h"
#include "platform/compiler.h"
#include "platform/system.h"

namespace anfer::platform {
namespace {

namespace fs = std::filesystem;

TEST(Compiler, OverflowIsReportedAndWraps) {
  int64_t result = 0;
  EXPECT_FALSE(AddOverflows(int64_t{INT64_MAX - 1}, int64_t{1}, &result));
  EXPECT_TRUE(AddOverflows(result, int64_t{1}, &result));
  EXPECT_EQ(result, INT64_MIN);
  EXPECT_TRUE(SubtractOverflows(0, INT64_MIN, &result));
  EXPECT_FALSE(SubtractOverflows(-1, INT64_MIN, &result));
  EXPECT_EQ(result, INT64_MAX);
  EXPECT_FALSE(MultiplyOverflows(-(int64_t{1} << 31), int64_t{1} << 32, &result));
  EXPECT_TRUE(MultiplyOverflows(result, -1, &result));

  const Int128 quarter = Int128{INT64_MIN} * INT64_MIN;
  Int128 sum = 0;
  EXPECT_TRUE(AddOverflows(quarter, quarter, &sum));
  EXPECT_FALSE(AddOverflows(-quarter, -quarter, &sum));
  EXPECT_TRUE(AddOverflows(sum, Int128{-1}, &sum));
  // (2^64 - 1)^2 is (2^64 - 2)*2^64 + 1.
  EXPECT_EQ(FoldedProduct(UINT64_MAX, UINT64_MAX), UINT64_MAX);
}

// Each test gets a folder whose name needs more than one code page, and UTF-16 surrogates.
class Files : public testing::Test {
 protected:
  Files() { fs::create_directory(folder_); }
  ~Files() override {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  std::string PathTo(const std::string& name) const { return TextOf(folder_ / PathOf(name)); }
  ptrdiff_t FileCount() const { return std::distance(fs::directory_iterator(folder_), {}); }

  const fs::path folder_ =
      fs::temp_directory_path() / PathOf("папка-模型-😀" + std::to_string(std::random_device()()));
};

TEST_F(Files, AWidePathIsWrittenAndRead) {
  const std::string path = PathTo("é-模型.onnx");
  Engine().Infer(Program::Load(ANFER_EXAMPLE)).SaveAnnotated(path);
  EXPECT_TRUE(fs::exists(folder_ / u8"é-模型.onnx"));
  EXPECT_TRUE(Engine().Infer(Program::Load(path)).ok());
  EXPECT_TRUE(IsSameFile(path, PathTo("./é-模型.onnx")));
  EXPECT_EQ(FileCount(), 1);
}

TEST_F(Files, APathMayBeLongerThan260Characters) {
  const std::string path = PathTo(std::string(250, 'x'));
  ASSERT_GT(PathOf(path).native().size(), 260);
  WriteFile(path, "a\r\nb\n\x1a!");
  EXPECT_EQ(ReadFile(path), "a\r\nb\n\x1a!");
}

TEST_F(Files, AMappedFileIsReplacedAndItsMappingStays) {
  const std::string path = PathTo("weights");
  const std::string old_bytes(size_t{1} << 20, 'a');
  WriteFile(path, old_bytes);
  std::shared_ptr<const char> mapping = File::OpenToRead(PathOf(path)).Map(old_bytes.size());
  ASSERT_NE(mapping, nullptr);
  WriteFile(path, "new");
  const std::string_view mapped(mapping.get(), old_bytes.size());
  ReleasePages(mapped.substr(100), 100);
  EXPECT_TRUE(mapped == old_bytes);
  EXPECT_EQ(ReadFile(path), "new");
  mapping.reset();
  EXPECT_EQ(FileCount(), 1);
}

TEST_F(Files, AReplacementThatIsNotCommittedLeavesNothing) {
  WriteFile(PathTo("kept"), "old");
  {
    const Replacement replacement(PathOf(PathTo("kept")));
    replacement.file().Write("new");
  }
  EXPECT_EQ(ReadFile(PathTo("kept")), "old");
  EXPECT_EQ(FileCount(), 1);
  EXPECT_THROW(WriteFile(TextOf(folder_), "a folder is in the way"), Error);
  EXPECT_THROW(ReadFile(PathTo("missing")), Error);
}

TEST_F(Files, ScratchMemoryOutlivesItsFileAndLeavesNothing) {
  constexpr size_t kSize = 100'001;
  std::shared_ptr<char> first;
  std::shared_ptr<char> second;
  {
    const File file = File::CreateScratch(PathOf(PathTo("model")));
    first = file.Grow(kSize);
    second = file.Grow(kSize);
  }
  std::fill_n(first.get(), kSize, 'a');
  std::fill_n(second.get(), kSize, 'b');
  EXPECT_EQ(std::count(first.get(), first.get() + kSize, 'a'), kSize);
  first.reset();
  second.reset();
  EXPECT_EQ(FileCount(), 0);
}

TEST(Devices, AreWrittenDirectly) {
  const char* null = fs::path::preferred_separator == '/' ? "/dev/null" : "NUL";
  EXPECT_TRUE(IsDevice(null));
  EXPECT_FALSE(IsDevice(PathOf(ANFER_EXAMPLE)));
  WriteFile(null, "nothing");
  EXPECT_FALSE(IsSameFile(null, null));
}

}  // namespace
}  // namespace anfer::platform
