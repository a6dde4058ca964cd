#include "anfer/program.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "api/convert.h"
#include "api/state.h"
#include "formats/io/system.h"
#include "formats/onnx/external_data.h"
#include "formats/onnx/writer.h"
#include "formats/text/parser.h"
#include "formats/text/printer.h"

namespace anfer {
namespace {

using detail::Access;
using detail::ProgramState;
using formats::io::Buffer;

// What reading needs beside the input.
struct Reading {
  ir::Limits limits;
  platform::ThreadPool* threads = nullptr;
};

Program ReadOnnx(const Buffer& buffer, const std::string& name, const Reading& reading,
                 const std::string& path = {}) {
  return detail::Guarded([&] {
    return Access::Wrap<Program>(std::make_shared<const ProgramState>(
        ProgramState{formats::onnx::ReadModel(buffer, name, path, reading.limits, reading.threads),
                     name, !path.empty()}));
  });
}

Program ReadText(std::string text, const std::string& name, const ir::Limits& limits) {
  return detail::Guarded(
      [&] { return detail::ProgramOf(formats::text::Parse(std::move(text), name, limits), name); });
}

// Every model holds control characters, as the keys of its fields.
bool LooksLikeText(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, 256);
  return !start.empty() && std::none_of(start.begin(), start.end(), [](unsigned char byte) {
    return byte < ' ' && std::isspace(byte) == 0;
  });
}

Program ReadFile(const std::string& path, const Reading& reading) {
  const Buffer buffer = detail::Guarded([&] { return formats::io::ReadFile(path); });
  const bool is_piped = path == "-";
  const std::string name = is_piped ? "<stdin>" : path;
  if (is_piped ? LooksLikeText(buffer.bytes) : absl::EndsWithIgnoreCase(path, ".anf")) {
    return ReadText(std::string(buffer.bytes), name, reading.limits);
  }
  return ReadOnnx(buffer, name, reading, is_piped ? "" : path);
}

}  // namespace

std::vector<formats::report::NamedNode> ProgramState::NamedValues() const {
  if (!is_onnx()) return formats::report::NamedValues(module());
  std::vector<formats::report::NamedNode> values;
  for (const auto& value : model.layouts[0].values) values.push_back({value.name, value.node});
  return values;
}

Program detail::ProgramOf(ir::Module module, std::string name) {
  return Access::Wrap<Program>(std::make_shared<const ProgramState>(
      ProgramState{{.module = std::move(module)}, std::move(name)}));
}

Program detail::RewrittenModel(const ProgramState& source, std::string bytes) {
  return ReadOnnx(Buffer::Own(std::move(bytes)), source.name, {source.model.limits},
                  source.is_file ? source.name : "");
}

Program Program::Load(const std::string& path, const Limits& limits) {
  return ReadFile(path, {detail::ToInternal(limits)});
}

Program Program::FromOnnx(std::string bytes, const std::string& name, const Limits& limits) {
  return ReadOnnx(Buffer::Own(std::move(bytes)), name, {detail::ToInternal(limits)});
}

Program Program::ViewOnnx(std::string_view bytes, const std::string& name, const Limits& limits) {
  return ReadOnnx({bytes, nullptr}, name, {detail::ToInternal(limits)});
}

Program Program::FromText(std::string text, const std::string& name, const Limits& limits) {
  return ReadText(std::move(text), name, detail::ToInternal(limits));
}

Program Engine::Load(const std::string& path) const {
  return ReadFile(path, {state_->limits, &state_->engine.threads()});
}

Program Engine::ViewOnnx(std::string_view bytes, const std::string& name) const {
  return ReadOnnx({bytes, nullptr}, name, {state_->limits, &state_->engine.threads()});
}

std::map<std::string, Type> Program::InputTypes() const {
  const ir::Module& module = state_->module();
  std::map<std::string, Type> types;
  for (const ir::Parameter& input : module[module.entry()].parameters) {
    types.emplace(module[input.node].name,
                  input.type.valid() ? detail::ToPublic(module[input.type]) : Type());
  }
  return types;
}

std::map<std::string, int> Program::OperatorSets() const {
  if (!state_->is_onnx()) detail::Fail("bad-option", "the program is no ONNX model");
  const auto versions =
      detail::Guarded([&] { return formats::onnx::WritableOpsets(state_->model); });
  return {versions.begin(), versions.end()};
}

bool Program::has_external_data() const { return state_->model.has_external_data; }

std::vector<std::string> Program::ExternalFiles() const {
  return formats::onnx::ExternalFiles(state_->model.bytes, state_->name);
}

std::string Program::ToText() const {
  return detail::Guarded([this] { return formats::text::Print(state_->module()); });
}

}  // namespace anfer
