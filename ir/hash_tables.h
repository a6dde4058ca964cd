#pragma once

// Abseil's hash tables, made to survive a failed allocation. Their own growth, and an element whose
// constructor throws, leave a table that cannot even be destroyed. These grow into a second table,
// and put only finished elements into a slot.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstddef>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace anfer::ir {

template <typename Table>
class SafeTable : protected Table {
 public:
  using typename Table::const_iterator;
  using typename Table::iterator;
  using typename Table::key_type;
  using typename Table::value_type;

  using Table::begin;
  using Table::clear;
  using Table::contains;
  using Table::count;
  using Table::empty;
  using Table::end;
  using Table::erase;
  using Table::find;
  using Table::size;

  SafeTable() = default;
  SafeTable(const SafeTable& other) : SafeTable() {
    reserve(other.size());
    for (const value_type& element : other) Table::insert(typename Table::init_type(element));
  }
  SafeTable(SafeTable&&) noexcept = default;
  SafeTable& operator=(const SafeTable& other) { return *this = SafeTable(other); }
  SafeTable& operator=(SafeTable&&) noexcept = default;
  ~SafeTable() = default;

  // NOLINTBEGIN(readability-identifier-naming): the names of the standard's containers.
  void reserve(size_t elements) {
    if (elements <= Room()) return;
    Table larger(elements + elements / 3 + kLeastSlots);
    larger.merge(static_cast<Table&>(*this));
    Table::swap(larger);
  }

 protected:
  bool IsFull() const { return size() >= Room(); }
  void MakeRoom() { reserve(size() + 1); }

 private:
  static constexpr size_t kLeastSlots = 4;

  // Up to this load, a table reuses erased slots rather than grow by itself.
  size_t Room() const { return Table::capacity() * 25 / 32; }
};

template <typename Key, typename Value, typename... Hashing>
class HashMap : public SafeTable<absl::flat_hash_map<Key, Value, Hashing...>> {
  using Table = absl::flat_hash_map<Key, Value, Hashing...>;

 public:
  using Table::at;

  HashMap() = default;
  HashMap(std::initializer_list<std::pair<Key, Value>> entries) {
    for (const auto& [key, value] : entries) try_emplace(key, value);
  }

  template <typename K = Key, typename... Arguments>
  std::pair<typename Table::iterator, bool> try_emplace(K&& key, Arguments&&... arguments) {
    if constexpr (std::is_nothrow_constructible_v<Key, K> &&
                  std::is_nothrow_constructible_v<Value, Arguments...>) {
      if (!this->IsFull()) {
        return Table::try_emplace(std::forward<K>(key), std::forward<Arguments>(arguments)...);
      }
    }
    if (const auto found = Table::find(key); found != Table::end()) return {found, false};
    Key own_key(std::forward<K>(key));
    auto value = Value(std::forward<Arguments>(arguments)...);
    this->MakeRoom();
    return Table::try_emplace(std::move(own_key), std::move(value));
  }

  template <typename K = Key, typename V = Value>
  auto emplace(K&& key, V&& value) {
    return try_emplace(std::forward<K>(key), std::forward<V>(value));
  }

  template <typename K = Key>
  Value& operator[](K&& key) {
    return try_emplace(std::forward<K>(key)).first->second;
  }
};

template <typename Key, typename... Hashing>
class HashSet : public SafeTable<absl::flat_hash_set<Key, Hashing...>> {
  using Table = absl::flat_hash_set<Key, Hashing...>;

 public:
  HashSet() = default;
  HashSet(std::initializer_list<Key> keys) { insert(keys.begin(), keys.end()); }
  template <typename Iterator>
  HashSet(Iterator first, Iterator last) {
    insert(first, last);
  }

  std::pair<typename Table::iterator, bool> insert(Key key) {
    if (this->IsFull()) {
      if (const auto found = Table::find(key); found != Table::end()) return {found, false};
      this->MakeRoom();
    }
    return Table::insert(std::move(key));
  }

  template <typename Iterator>
  void insert(Iterator first, Iterator last) {
    for (; first != last; ++first) insert(*first);
  }

  template <typename... Arguments>
  auto emplace(Arguments&&... arguments) {
    return insert(Key(std::forward<Arguments>(arguments)...));
  }
};
// NOLINTEND(readability-identifier-naming)

}  // namespace anfer::ir
