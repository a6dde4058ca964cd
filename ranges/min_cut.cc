// A minimum cut of a hypergraph, by Lawler's reduction to a maximum flow.

#include "ranges/min_cut.h"

namespace anfer::ranges {
namespace {

class Network {
 public:
  explicit Network(size_t vertices) : out_(vertices) {}

  // An edge's reverse is its neighbour in the list.
  void Connect(size_t from, size_t to, int64_t capacity) {
    out_[from].push_back(edges_.size());
    edges_.push_back({to, capacity});
    out_[to].push_back(edges_.size());
    edges_.push_back({from, 0});
  }

  // Sends one unit along each path that it finds, and enters no vertex twice. If there is no path,
  // `reached` is then the first side of a minimum cut.
  bool Augment(const std::vector<Side>& sides, std::vector<bool>& reached) {
    reached.assign(out_.size(), false);
    std::vector<size_t> tried(out_.size());
    const auto side_of = [&](size_t vertex) {
      return vertex < sides.size() ? sides[vertex] : Side::kFree;
    };
    bool has_sent = false;
    for (size_t source = 0; source < sides.size(); ++source) {
      std::vector<size_t> path;
      while (sides[source] == Side::kFirst) {
        const size_t at = path.empty() ? source : edges_[path.back()].to;
        if (side_of(at) == Side::kSecond) {
          Send(path);
          path.clear();
          has_sent = true;
        } else if (tried[at] < out_[at].size()) {
          const size_t edge = out_[at][tried[at]++];
          const size_t to = edges_[edge].to;
          if (edges_[edge].capacity == 0 || reached[to] || side_of(to) == Side::kFirst) continue;
          reached[to] = side_of(to) == Side::kFree;
          path.push_back(edge);
        } else if (path.empty()) {
          break;
        } else {
          path.pop_back();
        }
      }
    }
    return has_sent;
  }

 private:
  struct Edge {
    size_t to;
    int64_t capacity;
  };

  void Send(const std::vector<size_t>& path) {
    for (const size_t edge : path) {
      --edges_[edge].capacity;
      ++edges_[edge ^ 1].capacity;
    }
  }

  std::vector<Edge> edges_;
  std::vector<std::vector<size_t>> out_;
};

}  // namespace

void CutFewestGroups(std::vector<Side>& sides, const std::vector<std::vector<size_t>>& groups) {
  constexpr int64_t kUnlimited = INT64_MAX / 2;
  Network network(sides.size() + 2 * groups.size());
  for (size_t group = 0; group < groups.size(); ++group) {
    const size_t entrance = sides.size() + 2 * group;
    network.Connect(entrance, entrance + 1, 1);
    for (const size_t member : groups[group]) {
      network.Connect(member, entrance, kUnlimited);
      network.Connect(entrance + 1, member, kUnlimited);
    }
  }
  std::vector<bool> reached;
  while (network.Augment(sides, reached)) {
  }
  for (size_t vertex = 0; vertex < sides.size(); ++vertex) {
    if (sides[vertex] == Side::kFree)
      sides[vertex] = reached[vertex] ? Side::kFirst : Side::kSecond;
  }
}

}  // namespace anfer::ranges
