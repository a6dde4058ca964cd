// Plans a model's buffers once for all input sizes: a value takes over a dead value's buffer when
// their sizes are provably equal.
//
//   buffer_planner MODEL [NAME=SIZE]...

#include <anfer/anfer.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace {

struct Buffer {
  anfer::Size bytes;
  size_t busy_until;
  std::string values;
};

anfer::Size BytesOf(const anfer::Type& type) {
  if (!type.shape || anfer::BitWidth(type.dtype) < 8) return {};
  anfer::Size bytes = anfer::BitWidth(type.dtype) / 8;
  for (const anfer::Size& size : *type.shape) bytes = bytes * size;
  return bytes;
}

std::vector<Buffer> Plan(const anfer::Result& result) {
  std::vector<anfer::Operation> steps = result.Operations();
  std::erase_if(steps, [](const anfer::Operation& step) { return step.scope != 0; });
  std::map<std::string, size_t> last_use;
  for (size_t i = 0; i < steps.size(); ++i) {
    for (const anfer::Value& input : steps[i].inputs) last_use[input.name] = i;
  }
  for (const anfer::Value& output : result.outputs()) last_use[output.name] = steps.size();

  std::vector<Buffer> buffers;
  for (size_t i = 0; i < steps.size(); ++i) {
    for (const anfer::Value& output : steps[i].outputs) {
      const anfer::Size bytes = result.sizes().Simplify(BytesOf(output.type));
      auto buffer = std::find_if(buffers.begin(), buffers.end(), [&](const Buffer& other) {
        return other.busy_until < i && result.sizes().ProvablyEqual(other.bytes, bytes);
      });
      if (buffer == buffers.end()) buffer = buffers.insert(buffer, {bytes, i, ""});
      buffer->busy_until = std::max(i, last_use[output.name]);
      buffer->values += " " + output.name;
    }
  }
  return buffers;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) return std::fputs("usage: buffer_planner MODEL [NAME=SIZE]...\n", stderr), 2;
  anfer::Sizes::Values sizes;
  for (const std::string& given : std::vector<std::string>(argv + 2, argv + argc)) {
    sizes[given.substr(0, given.find('='))] = std::stoll(given.substr(given.find('=') + 1));
  }
  const anfer::Result result = anfer::Engine().Infer(anfer::Program::Load(argv[1]));
  if (!result.ok()) return std::fputs("the model cannot run\n", stderr), 1;
  for (const Buffer& buffer : Plan(result)) {
    const std::optional<int64_t> bytes = result.sizes().Evaluate(buffer.bytes, sizes);
    std::printf("%s bytes:%s\n", (bytes ? anfer::Size(*bytes) : buffer.bytes).text().c_str(),
                buffer.values.c_str());
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
