#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "anfer/export.h"
#include "anfer/limits.h"
#include "anfer/type.h"

namespace anfer {

namespace detail {
struct Access;
struct ProgramState;
}  // namespace detail

// An ONNX model or a text program. Immutable, thread-safe and cheap to copy.
class ANFER_API Program {
 public:
  // A text program if the name ends in .anf, and otherwise a model, which is mapped and not read:
  // the file must not be overwritten in place while the program or its results live. "-" is
  // standard input, in either format.
  static Program Load(const std::string& path, const Limits& limits = {});
  // `name` stands in messages.
  static Program FromOnnx(std::string bytes, const std::string& name = "model",
                          const Limits& limits = {});
  // Copies nothing: the bytes must outlive the program and its results.
  static Program ViewOnnx(std::string_view bytes, const std::string& name = "model",
                          const Limits& limits = {});
  static Program FromText(std::string text, const std::string& name = "program",
                          const Limits& limits = {});

  // The type that each input declares, by its name. It is unknown where there is none.
  std::map<std::string, Type> InputTypes() const;
  // The version of each operator set that an ONNX model imports, by domain; ONNX's own is "".
  // Throws Error for any other program, and for a model that cannot be written back.
  std::map<std::string, int> OperatorSets() const;
  // Whether it keeps tensors in other files, which it names relative to its own folder.
  bool has_external_data() const;
  // The files that hold those data, whether they exist or not.
  std::vector<std::string> ExternalFiles() const;
  // The program in the text format.
  std::string ToText() const;

 private:
  friend detail::Access;
  explicit Program(std::shared_ptr<const detail::ProgramState> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::ProgramState> state_;
};

}  // namespace anfer
