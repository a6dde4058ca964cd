#include "view/page_data.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <variant>

#include "anfer/cost.h"
#include "anfer/files.h"
#include "anfer/json.h"
#include "anfer/listing.h"
#include "view/facts.h"

namespace anfer::view {
namespace {

// An array without spaces, since a page has tens of thousands.
template <typename Items, typename Spell>
std::string Row(const Items& items, Spell spell) {
  std::string text = "[";
  for (const auto& item : items) text.append(text.size() > 1 ? "," : "").append(spell(item));
  return text + "]";
}

std::string Row(std::initializer_list<std::string> items) {
  return Row(items, [](const std::string& item) { return item; });
}

std::string Positions(const std::vector<uint32_t>& positions) {
  return Row(positions, [](uint32_t at) { return std::to_string(at); });
}

struct AttributeSpeller {
  static constexpr size_t kMostItems = 16;
  static constexpr size_t kMostBytes = 200;

  std::string operator()(int64_t number) const { return std::to_string(number); }
  std::string operator()(float number) const { return fmt::format("{}", number); }
  std::string operator()(const Type& type) const { return type.ToString(); }
  std::string operator()(const Tensor& tensor) const {
    return Type::Tensor(tensor.dtype, {tensor.shape.begin(), tensor.shape.end()}).ToString();
  }
  std::string operator()(const std::string& text) const {
    return "'" + text.substr(0, kMostBytes) + (text.size() > kMostBytes ? "...'" : "'");
  }
  template <typename T>
  std::string operator()(const std::vector<T>& items) const {
    std::string text = "[";
    for (size_t at = 0; at < std::min(items.size(), kMostItems); ++at)
      text += (at == 0 ? "" : ", ") + (*this)(items[at]);
    return text + (items.size() > kMostItems ? ", ...]" : "]");
  }
};

// Gives each distinct piece of JSON a number, in the order of first use.
class Numbering {
 public:
  template <typename Spell>
  std::string NumberOf(const std::string& key, Spell spell) {
    const auto [entry, is_new] = numbers_.try_emplace(key, numbers_.size());
    if (is_new) items_.append(items_.empty() ? "" : ",").append(spell());
    return std::to_string(entry->second);
  }
  std::string Array() const { return "[" + items_ + "]"; }

 private:
  std::unordered_map<std::string, size_t> numbers_;
  std::string items_;
};

class DataWriter {
 public:
  std::string Write(const Result& result, const ViewOptions& options) && {
    batch_ = BatchFacts(result, options);
    ranges_ = RangeFacts(result, options);
    const auto condition = [&](const Condition& each) {
      return Row({Text(each.text), Text(each.node)});
    };
    JsonReport data;
    data.Add("title", Text(options.title))
        .Add("names", Texts(result.sizes().names()))
        .Add("integers", Texts(result.sizes().integers()))
        .Add("requirements", Row(result.requirements(), condition))
        .Add("assumptions", Row(result.assumptions(), condition))
        .Add("given", Texts(result.sizes().facts()))
        .Add("peak", Formula(PeakBytes(result)))
        .Add("batch", Spell(batch_))
        .Add("ranges", Spell(ranges_));
    AddAll(data, "unknowns", result.unknowns());
    AddAll(data, "diagnostics", result.diagnostics());
    AddAll(data, "scopes", ListingOf(result).scopes);
    return data.Add("types", types_.Array()).Add("texts", texts_.Array()).Text();
  }

 private:
  static Size PeakBytes(const Result& result) {
    try {
      if (!result.ok()) return {};
      const Cost cost = CostOf(result);
      return cost.uncounted.empty() ? cost.total.peak_bytes : Size();
    } catch (const Error&) {
      return {};  // The formula is too large to hold.
    }
  }

  // The number of a text. Names share long prefixes, so each text is stored as the count of the
  // characters that it takes from the one before it, and the rest. Only ASCII is shared, in which a
  // byte is a character for the browser too.
  std::string Text(const std::string& raw) {
    return texts_.NumberOf(raw, [&] {
      std::string text = Printable(raw);
      size_t shared = 0;
      while (shared < std::min(text.size(), last_text_.size()) &&
             text[shared] == last_text_[shared] && static_cast<uint8_t>(text[shared]) < 0x80) {
        ++shared;
      }
      last_text_ = std::move(text);
      return fmt::format("{},{}", shared, QuotedForJson(last_text_.substr(shared)));
    });
  }

  std::string Texts(const std::vector<std::string>& texts) {
    return Row(texts, [&](const std::string& text) { return Text(text); });
  }

  // A number is a string of digits, as it may pass 2^53. Any other formula is the number of a text.
  std::string Formula(const Size& size) {
    if (size.number()) return "\"" + size.text() + "\"";
    return size.known() ? Text(size.text()) : "null";
  }

  std::string Formulas(const std::vector<Size>& sizes) {
    return Row(sizes, [&](const Size& size) { return Formula(size); });
  }

  template <typename Item>
  void AddAll(JsonReport& data, std::string_view key, const std::vector<Item>& items) {
    data.Add(key, All(items));
  }

  template <typename Item>
  std::string All(const std::vector<Item>& items) {
    return Row(items, [this](const Item& item) { return this->Spell(item); });
  }

  std::string Spell(const Type& type) {
    const bool has_shape = type.kind == Type::Kind::kTensor && type.shape;
    const std::string json =
        Row({Text(has_shape ? std::string(NameOf(type.dtype)) : type.ToString()),
             std::to_string(BitWidth(type.dtype)), has_shape ? Formulas(*type.shape) : "null"});
    return types_.NumberOf(json, [&] { return std::string_view(json); });
  }

  std::string Spell(const UnknownSize& size) {
    return Row({Text(size.name), Text(size.node), Formula(size.lower), Formula(size.upper)});
  }

  std::string Spell(const Diagnostic& diagnostic) {
    return Row({diagnostic.is_error ? "1" : "0", Text(diagnostic.message), Text(diagnostic.node)});
  }

  std::string Spell(const NodeNote& note) {
    return Row(
        {Text(note.op.empty() ? note.message : note.op + " " + note.message), Text(note.node)});
  }

  std::string Spell(const ShownFacts& facts) {
    return Row({Text(facts.verdict), All(facts.findings), All(facts.assumptions)});
  }

  // The number of its text, which is negative if the fact is flagged. Text 0 is the empty one.
  std::string FactOf(const ShownFacts& facts, uint32_t id) {
    const auto found = facts.values.find(id);
    if (found == facts.values.end()) return "0";
    return (found->second.is_flagged ? "-" : "") + Text(found->second.text);
  }

  std::string Spell(const Listing::Value& value) {
    return Row({std::to_string(value.id), Text(value.name), Spell(value.type),
                Formulas(value.elements), Formulas(value.numerators), Text(value.constant),
                std::to_string(value.parameters), FactOf(batch_, value.id),
                FactOf(ranges_, value.id)});
  }

  std::string Spell(const Listing::Node& node) {
    std::vector<std::string> attributes;
    for (const auto& [name, value] : node.op.attributes)
      attributes.push_back(name + " = " + std::visit(AttributeSpeller(), value));
    return Row({std::to_string(static_cast<int>(node.kind)), Text(node.op.name), Text(node.name),
                Text(node.line > 0 ? fmt::format("{}:{}", node.file, node.line) : ""),
                Texts(node.modules), Texts(attributes), Positions(node.inputs),
                Positions(node.outputs), Positions(node.bodies), Formula(node.trips),
                Formula(node.multiply_adds)});
  }

  std::string Spell(const Listing::Scope& scope) {
    return Row({Text(scope.function), All(scope.values), Positions(scope.parameters),
                Positions(scope.results), Texts(scope.result_names), All(scope.nodes)});
  }

  Numbering texts_;
  Numbering types_;
  std::string last_text_;
  const std::string empty_ = Text("");
  ShownFacts batch_;
  ShownFacts ranges_;
};

}  // namespace

std::string PageData(const Result& result, const ViewOptions& options) {
  return DataWriter().Write(result, options);
}

}  // namespace anfer::view
