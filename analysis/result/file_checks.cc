#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "analysis/domain/describe.h"
#include "analysis/result/diagnostics.h"
#include "ir/hash_tables.h"
#include "ir/registry.h"

namespace anfer::analysis {
namespace {

// One changed input makes every hint after it stale, so the rest are only counted.
constexpr size_t kMaxStaleHints = 10;

bool Contradicts(const Program& program, const ir::Type& hint, ValueId id) {
  using Kind = ir::Type::Kind;
  const AbstractValue& value = program.domain()[id];
  if (hint.kind == Kind::kList || hint.kind == Kind::kMap) return value.kind == ValueKind::kTensor;
  if (hint.kind != Kind::kTensor && hint.kind != Kind::kScalar) return false;
  if (value.kind != ValueKind::kTensor) {
    return IsList(value) || value.kind == ValueKind::kMap;
  }
  if (hint.dtype != value.dtype && hint.dtype != ir::DType::kUnknown &&
      value.dtype != ir::DType::kUnknown) {
    return true;
  }
  if (!hint.has_rank || !value.has_rank) return false;
  if (hint.dims.size() != value.dims.size()) return true;
  const Algebra& algebra = program.domain().algebra;
  for (size_t axis = 0; axis < hint.dims.size(); ++axis) {
    const ir::Dim& dim = hint.dims[axis];
    const SizeId size = dim.kind == ir::Dim::Kind::kNumber ? algebra.Constant(dim.number)
                                                           : program.inputs().SizeNamed(dim.text);
    if (size.valid() && size != value.dims[axis] &&
        algebra.IsEqual(size, value.dims[axis]) == Truth::kNo) {
      return true;
    }
  }
  return false;
}

void CheckHints(const Program& program, const EntryView& view, const SizeNames& names,
                std::vector<Finding>& findings) {
  const ir::Module& module = program.module();
  const Domain& domain = program.domain();
  const auto describe = [&](ValueId value) {
    return Describe(domain.values, module, value,
                    [&](SizeId size) { return FormatSize(domain.sizes(), size, names.naming()); });
  };
  ir::HashSet<std::pair<ir::TypeId, ValueId>> agreeing;
  size_t stale = 0;
  for (ir::NodeId node{0}; node.index < module.node_count(); ++node.index) {
    const ir::TypeId hint = module.HintOf(node);
    if (!hint.valid()) continue;
    const ValueId value = view.ValueOf(node);
    if (agreeing.contains({hint, value})) continue;
    if (!Contradicts(program, module[hint], value)) {
      agreeing.emplace(hint, value);
    } else if (++stale <= kMaxStaleHints) {
      findings.push_back(
          {node,
           {ir::Severity::kWarning, "stale-hint", module.PlaceOf(node),
            fmt::format("the file says that '{}' is {}, but it is {}", module[node].name,
                        describe(program.inputs().ValueOfType(module[hint], domain)),
                        describe(Broaden(domain.values, value)))}});
    }
  }
  if (stale > kMaxStaleHints) {
    findings.back().diagnostic.notes.push_back(
        {{}, fmt::format("{} more of the file's types are wrong too", stale - kMaxStaleHints)});
  }
}

void CheckDefaults(const Program& program, std::vector<Finding>& findings) {
  const ir::Module& module = program.module();
  for (const ir::Parameter& parameter : module[module.entry()].parameters) {
    const ir::Constant* fallback =
        parameter.default_value.valid() ? module.AsConstant(parameter.default_value) : nullptr;
    if (fallback == nullptr || fallback->kind != ir::Constant::Kind::kTensor ||
        !parameter.type.valid())
      continue;
    const ir::TensorLiteral& tensor = module[fallback->tensor()];
    const ir::Type& type = module[parameter.type];
    const auto fits = [](const ir::Dim& dim, int64_t size) {
      return dim.kind != ir::Dim::Kind::kNumber || dim.number == size;
    };
    if (!type.has_rank || std::equal(type.dims.begin(), type.dims.end(), tensor.dims.begin(),
                                     tensor.dims.end(), fits))
      continue;
    findings.push_back({parameter.node,
                        {ir::Severity::kWarning, "stale-hint", module.PlaceOf(parameter.node),
                         fmt::format("the default of '{}' does not have the input's shape",
                                     module[parameter.node].name)}});
  }
}

void CheckVersions(const ir::Module& module, std::vector<Finding>& findings) {
  ir::HashSet<std::string> warned;
  for (ir::PrimitiveId id{0}; id.index < module.primitive_count(); ++id.index) {
    const ir::Primitive& primitive = module[id];
    const int newest = ir::NewestKnownVersion(primitive.domain);
    if (newest == 0 || primitive.version <= newest || !warned.insert(primitive.domain).second)
      continue;
    findings.push_back(
        {{},
         {ir::Severity::kWarning, "newer-opset", module.PlaceOf(ir::LocationId{}),
          fmt::format("version {} of {} is newer than {}, the last that anfer knows; an operator "
                      "that may have changed counts as unknown",
                      primitive.version, primitive.domain.empty() ? "ai.onnx" : primitive.domain,
                      newest)}});
  }
}

}  // namespace

std::vector<Finding> CheckFile(const Analysis& analysis, const EntryView& view,
                               const SizeNames& names) {
  std::vector<Finding> findings;
  CheckVersions(analysis.program().module(), findings);
  CheckDefaults(analysis.program(), findings);
  CheckHints(analysis.program(), view, names, findings);
  ir::HashSet<std::string> causes;
  for (ir::Diagnostic& unread : analysis.program().UnreadConstants()) {
    unread.severity = ir::Severity::kWarning;
    if (causes.insert(unread.message).second) findings.push_back({{}, std::move(unread)});
  }
  return findings;
}

}  // namespace anfer::analysis
