// The tree of scopes. It is made from the nodes' names and from calls, as the reader opens it.

// One run of a scope, as reached through a chain of calls.
class Frame {
  #inner = new Map();

  constructor(scope, parent = null, call = null) {
    Object.assign(this, { scope, parent, call });
  }

  // The frames of the node's bodies, without those that are already under way.
  enter(node) {
    if (!this.#inner.has(node)) {
      const fresh = node.bodies.filter((body) => !this.#isWithin(body));
      this.#inner.set(node, fresh.map((body) => new Frame(body, this, node)));
    }
    return this.#inner.get(node);
  }

  #isWithin(scope) {
    for (let frame = this; frame; frame = frame.parent) if (frame.scope === scope) return true;
    return false;
  }
}

// A "node", or some nodes of one frame: a whole "body", a "group", or a "repeat" of like items.
class Item {
  #children = null;
  #signature = null;
  #beneath = null;
  parent = null;

  // `depth` counts the parts of the nodes' paths that the labels so far have used.
  constructor(kind, label, frame, nodes, depth = 0) {
    Object.assign(this, { kind, label, frame, nodes, depth });
    this.node = kind === "node" ? nodes[0] : null;
    this.isArithmetic = kind !== "body" && nodes.every((node) => node.isArithmetic);
    this.isScope = !this.node || frame.enter(this.node).length > 0;
  }

  static around(kind, label, members) {
    const nodes = members.flatMap((member) => member.nodes);
    return Object.assign(new Item(kind, label, members[0].frame, nodes), { members });
  }

  static body(label, frame) {
    return new Item("body", label, frame, frame.scope.nodes);
  }

  get signature() {
    return (this.#signature ??= signatureOf(this.nodes));
  }

  get beneath() {
    return (this.#beneath ??= nodesBeneath(this.nodes));
  }

  // The frame of its children's nodes. It is null for a node that has no body, or several.
  get inside() {
    if (!this.node) return this.frame;
    const frames = this.frame.enter(this.node);
    return frames.length === 1 ? frames[0] : null;
  }

  get children() {
    if (!this.#children) {
      this.#children = this.#makeChildren();
      for (const child of this.#children) child.parent = this;
    }
    return this.#children;
  }

  get ancestry() {
    const chain = [];
    for (let item = this; item; item = item.parent) chain.unshift(item);
    return chain;
  }

  #makeChildren() {
    if (this.members) return shorten(this.members, this.kind !== "repeat" && !this.#isOnlyRepeats());
    const frame = this.inside;
    if (!frame) return this.frame.enter(this.node).map((each) => Item.body(each.scope.name, each));
    const items = this.node ? arrange(frame, frame.scope.nodes, 0) : arrange(frame, this.nodes, this.depth);
    return shorten(gatherLooseNodes(foldNamedRepeats(items)), true);
  }

  // A part of a long repeat would only fold again.
  #isOnlyRepeats() {
    return this.parent.kind === "repeat" && this.members.every((member) => member.members);
  }
}

function sharedStart(a, b) {
  const length = a.findIndex((part, at) => part !== b[at]);
  return length < 0 ? a : a.slice(0, length);
}

// Gives each node a `path`: the scopes that its name or its exporter's notes put it in, and then its
// own name. Exporters leave some nodes without scopes, and those join their neighbours'.
function assignPaths({ nodes }) {
  for (const node of nodes) {
    const parts = node.name.split(node.name.includes("/") || node.bodies.length ? "/" : /\.(?!\d)/);
    node.path = node.modules.length ? [...node.modules, node.name] : parts.filter((part) => part);
  }
  const isPlaced = (node) => node.path.length > 1 || node.name.startsWith("/") || node.kind === "call";
  const placed = nodes.filter(isPlaced).map((node) => node.path.slice(0, -1));
  if (!placed.length) return;
  const outermost = placed.reduce(sharedStart);
  let next = 0;
  for (const node of nodes) {
    if (isPlaced(node)) {
      ++next;
      continue;
    }
    const isBetween = next > 0 && next < placed.length;
    node.path = [...(isBetween ? sharedStart(placed[next - 1], placed[next]) : outermost), node.name];
  }
}

function arrange(frame, nodes, depth) {
  const partAt = (node, at) => (at < node.path.length - 1 ? node.path[at] : null);
  // The depth after the parts that all of these nodes share.
  const sharedDepth = (members, at) => {
    const isShared = (part) => part !== null && members.every((node) => partAt(node, at) === part);
    while (members.length && isShared(partAt(members[0], at))) ++at;
    return at;
  };
  const start = sharedDepth(nodes, depth);
  const groups = new Map();
  for (const node of nodes) {
    const key = partAt(node, start) ?? node;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(node);
  }
  return [...groups.values()].map((members) => {
    const path = members[0].path;
    if (members.length === 1) return new Item("node", path.slice(start).join("/"), frame, members);
    const end = sharedDepth(members, start);
    return new Item("group", path.slice(start, end).join("/"), frame, members, end);
  });
}

class Tree {
  constructor(model) {
    for (const scope of model.scopes) {
      assignPaths(scope);
      scope.size = countNodes(scope.nodes);
      scope.signature = signatureOf(scope.nodes);
    }
    this.root = Item.body(model.title, new Frame(model.entry));
  }

  // The chain of scopes, from the root on, in which each holds most of the one before it.
  get trunk() {
    const chain = [this.root];
    for (const item of chain) {
      const most = 0.8 * countNodes(item.nodes);
      const bulk = item.children.find((child) => countNodes(child.nodes) > most);
      if (bulk?.isScope && bulk.kind !== "repeat" && chain.length < 8) chain.push(bulk);
    }
    return chain;
  }

  // The first scope that is more than a wrapper around another.
  get start() {
    const isWrapper = (item) => item.children.filter((child) => !child.isArithmetic).length < 2;
    return this.trunk.find((item) => !isWrapper(item)) ?? this.trunk.at(-1);
  }

  itemOf(frame, node) {
    let item = frame.parent ? this.itemOf(frame.parent, frame.call) : this.root;
    while (item.node !== node || item.frame !== frame) {
      item = item.children.find((child) => child.frame === frame && child.nodes.includes(node));
    }
    return item;
  }

  // From the outside in. Calls can multiply the items without bound, so it stops after many.
  *items() {
    const MOST_ITEMS = 200000;
    const queue = [this.root];
    for (const item of queue) {
      if (item !== this.root) yield item;
      if (item.isScope && queue.length < MOST_ITEMS) item.children.forEach((child) => queue.push(child));
    }
  }

  nodeNamed(name) {
    for (const item of this.items()) if (item.node?.name === name) return item;
    return null;
  }

  // The items in whose names all the words occur. An exact name comes first.
  search(query) {
    const wanted = query.trim().toLowerCase();
    const words = wanted.split(/\s+/);
    const exact = [];
    const others = [];
    for (const item of wanted ? this.items() : []) {
      item.searched ??= searchedNames(item).map((name) => name.toLowerCase());
      if (!words.every((word) => item.searched.some((name) => name.includes(word)))) continue;
      (item.searched.includes(wanted) ? exact : others).push(item);
    }
    return [...exact, ...others];
  }
}

function searchedNames(item) {
  const names = [item.label, item.ancestry.slice(1).map((each) => each.label).join("/")];
  if (!item.node) return names;
  const { name, op, inputs, outputs } = item.node;
  const values = [...outputs, ...inputs.filter((value) => !value.producer)];
  return [...names, name, op, ...values.flatMap((value) => [value.name, value.resultName ?? ""])];
}
