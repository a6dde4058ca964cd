#pragma once

// The sums and maxima from which a cost is built.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "anfer/anfer.h"
#include "platform/compiler.h"

namespace anfer::cost {

// The canonical spelling, or the given one if that would be too large.
Size Simplest(const Size& size, const Sizes& sizes);

// Unknown if the type's size is.
Size BytesOf(const Type& type);

// A sum of formulas, with equal ones collected.
class Sum {
 public:
  void Add(const Size& term, int64_t times);
  void Add(const Sum& other);
  // Takes from both sums what they share, which leaves no negative term in either, and returns it.
  Sum TakeCommon(Sum& other);

  size_t term_count() const { return terms_.size(); }
  Size Total(const Sizes& sizes) const;

 private:
  using Count = platform::Int128;
  void AddTerm(const std::string& term, Count times);

  std::map<std::string, Count> terms_;  // All numbers are multiples of the term "1".
};

// The greatest of many formulas, without most of those that are provably exceeded.
class Peak {
 public:
  void Add(const Size& size, const Sizes& sizes);

  const std::vector<Size>& front() const { return front_; }
  Size Value() const;

 private:
  std::set<std::string> seen_;
  std::vector<Size> front_;
};

// The bytes that are live as time passes, and the moments at which each operator runs.
class LiveBytes {
 public:
  void Add(const Size& bytes, int64_t times) { events_.push_back({bytes, times}); }
  void Observe(const std::string& operator_name) { events_.push_back({0, 0, operator_name}); }

  // The most that each operator has seen.
  std::map<std::string, Peak> Peaks(const Sizes& sizes) const;

 private:
  struct Event {
    Size bytes;
    int64_t times = 0;  // 0 where an operator runs.
    std::string operator_name;
  };

  bool IsWide() const;
  Size PeakOfWide(const std::string& operator_name, const Sizes& sizes) const;

  std::vector<Event> events_;
};

}  // namespace anfer::cost
