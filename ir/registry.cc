#include "ir/registry.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "ir/attribute_values.h"
#include "ir/diagnostic.h"
#include "ir/dialects/dialects.h"
#include "ir/dialects/linked.h"
#include "ir/hash_bytes.h"
#include "ir/hash_tables.h"
#include "ir/signature.h"

namespace anfer::ir {
namespace {

constexpr OpRow kUnknownRow(op::kUnknown, "", Purity::kImpure, Fails::kAnyTime, Scalars::kAsTensors,
                            Agreement::kUnstated);
constexpr Dialect kUnknownDialect = {.has_schemas = false, .baseline = 0, .newest = 0};

// For an operator without a schema: any operands, and results of the first one's dtype.
constexpr Signature kOpenSignature = {
    "", "", 1, "a? b?", "a~", {~TypeSet{0}, ~TypeSet{0}}, "", /*is_standard=*/false};

static_assert(IdOf(Builtin::kSequenceMap) == op::kSequenceMap);

class Registry {
 public:
  struct Entry {
    const OpRow* row = &kUnknownRow;
    const Dialect* dialect = &kUnknownDialect;
    // Each in order of version.
    std::span<const Signature> standard;
    std::span<const Signature> runtime;
  };

  Registry() : entries_(static_cast<size_t>(op::kUnnamed)) {
    ids_.reserve(entries_.size());
    const DialectSet linked = LinkedDialects();
    Add(dialects::kBuiltins);
    for (const Dialect* dialect : linked.dialects) Add(*dialect);
    Attach(linked.standard_signatures, &Entry::standard);
    Attach(linked.runtime_signatures, &Entry::runtime);
  }

  size_t size() const { return entries_.size(); }
  const Entry& operator[](OpId id) const { return entries_[static_cast<size_t>(id)]; }

  OpId Find(std::string_view domain, std::string_view name) const {
    const auto found = ids_.find(Name(domain, name));
    return found != ids_.end() ? found->second : op::kUnknown;
  }

 private:
  using Name = std::pair<std::string_view, std::string_view>;  // With the domain first.

  void Add(const Dialect& dialect) {
    for (const OpRow& row : dialect.rows) {
      const size_t at = row.id != op::kUnnamed ? static_cast<size_t>(row.id) : entries_.size();
      if (at == entries_.size()) entries_.emplace_back();
      entries_[at] = {&row, &dialect};
      ids_[Name(dialect.domain, row.name)] = static_cast<OpId>(at);
    }
  }

  void Attach(std::span<const Signature> signatures, std::span<const Signature> Entry::*field) {
    while (!signatures.empty()) {
      const Signature& first = signatures[0];
      const auto end = std::find_if(signatures.begin(), signatures.end(), [&](const auto& each) {
        return each.name != first.name || each.domain != first.domain;
      });
      if (const OpId id = Find(first.domain, first.name); id != op::kUnknown)
        entries_[static_cast<size_t>(id)].*field = {signatures.begin(), end};
      signatures = {end, signatures.end()};
    }
  }

  std::vector<Entry> entries_;
  HashMap<Name, OpId, BytesHash> ids_;
};

const Registry& TheRegistry() {
  static const Registry registry;
  return registry;
}

// The newest signature that is not newer than the operator set, or null.
const Signature* SignatureAt(const Registry::Entry& entry, int version) {
  if (entry.standard.empty() && entry.runtime.empty())
    return version >= kOpenSignature.since ? &kOpenSignature : nullptr;
  const Signature* newest = nullptr;
  for (const std::span<const Signature> signatures : {entry.runtime, entry.standard}) {
    for (const Signature& each : signatures) {
      if (each.since <= version) newest = &each;
    }
  }
  return newest;
}

Builtin BuiltinOf(OpId id) {
  return id <= op::kSequenceMap ? static_cast<Builtin>(id) : Builtin::kOperator;
}

void ResolveOperator(OpId id, Primitive& primitive) {
  const Registry::Entry& entry = TheRegistry()[id];
  const Dialect& dialect = *entry.dialect;
  if (primitive.version > dialect.newest_compared || primitive.version >= entry.row->revised_in)
    return;
  const Signature* signature = SignatureAt(entry, primitive.version);
  if (signature == nullptr) return;
  const bool attributes_fit = AttributesFit(*signature, primitive);
  const bool has_known_names =
      attributes_fit || !dialect.has_schemas || NamesEveryAttribute(*signature, primitive);
  const bool has_known_values = !dialect.has_schemas || ListsEveryValue(*entry.row, primitive);
  // ONNX Runtime's operators gain attributes without a new version, and any may change a shape.
  if (!has_known_names && !signature->is_standard && signature != &kOpenSignature) return;
  // A newer operator set may add a mode.
  if (!has_known_values && primitive.version > dialect.newest) return;
  primitive.id = id;
  primitive.signature = signature;
  primitive.attributes_fit = attributes_fit;
  primitive.is_listed = has_known_names && has_known_values;
}

}  // namespace

const OpRow& RowOf(OpId id) { return *TheRegistry()[id].row; }
const Dialect& DialectOf(OpId id) { return *TheRegistry()[id].dialect; }
size_t OpIdCount() { return TheRegistry().size(); }

int NewestKnownVersion(std::string_view domain) {
  int newest = 0;
  for (const Dialect* dialect : LinkedDialects().dialects) {
    if (dialect->domain == domain) newest = std::max(newest, dialect->newest);
  }
  return newest;
}

std::optional<Builtin> FindBuiltin(std::string_view name) {
  const Builtin builtin = BuiltinOf(TheRegistry().Find("", name));
  return builtin != Builtin::kOperator ? std::optional(builtin) : std::nullopt;
}

std::string_view NameOf(Builtin builtin) { return RowOf(IdOf(builtin)).name; }

Primitive Resolved(Primitive primitive) {
  primitive.builtin = Builtin::kOperator;
  primitive.id = op::kUnknown;
  primitive.is_listed = primitive.attributes_fit = false;
  primitive.signature = nullptr;
  const OpId id = TheRegistry().Find(primitive.domain, primitive.name);
  const Builtin builtin = BuiltinOf(id);
  if (builtin == Builtin::kOperator) {
    ResolveOperator(id, primitive);
  } else if (primitive.version == 0 || IsHigherOrder(builtin)) {
    // An ONNX operator that happens to be called "print" has a version, and is no builtin.
    primitive.builtin = builtin;
    primitive.id = id;
    primitive.is_listed = primitive.version <= DialectOf(id).newest_compared;
  }
  return primitive;
}

Primitive MakePrimitive(OpId id, int opset, std::vector<Attribute> attributes, int outputs) {
  const Dialect& dialect = DialectOf(id);
  if (&dialect == &kUnknownDialect) {
    throw InputError("unsupported", {},
                     "this needs the ONNX operators; link anfer::compile instead of anfer::core");
  }
  const bool is_onnx = dialect.domain.empty() && dialect.has_schemas;
  return Resolved({std::string(dialect.domain), std::string(RowOf(id).name),
                   is_onnx ? opset : dialect.newest, outputs, std::move(attributes)});
}

}  // namespace anfer::ir
