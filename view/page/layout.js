// Turns the open item into boxes and edges, and has dagre place them.

// Gives {frame, boxes, edges}. A box has an `item`, or else a `role` and the `values` that enter or
// leave there. An edge has the `values` that go `from` one box `to` another.
function graphOf(open, showsArithmetic) {
  const isFiltered = !showsArithmetic && open.children.some((child) => !child.isArithmetic);
  const shown = open.children.filter((child) => !isFiltered || !child.isArithmetic);
  const isDrawn = (value) => !value.constant && !(isFiltered && value.producer?.isArithmetic);
  const boxes = shown.map((item) => ({ item, ...portsOf(item, open, isFiltered) }));
  const frame = open.inside ?? open.frame;
  const inner = new Set(open.node && open.inside ? frame.scope.nodes : open.nodes);
  const isWhole = inner.size === frame.scope.nodes.length && open.inside;

  const makers = new Map();
  const takers = new Map();
  const note = (map, value, box) => map.set(value, (map.get(value) ?? new Set()).add(box));
  for (const box of boxes) {
    for (const value of box.writes) note(makers, value, box);
    for (const value of box.reads) if (isDrawn(value)) note(takers, value, box);
  }
  const results = isWhole ? frame.scope.results : [];
  const leaves = (value) =>
    value.resultName !== undefined || value.users.some((user) => !inner.has(user) && (!isFiltered || !user.isArithmetic));
  const outputs = [...new Set([...results, ...makers.keys()])].filter((v) => leaves(v) && (isDrawn(v) || isWhole));
  const unread = isWhole ? frame.scope.parameters.filter(isDrawn) : [];
  const inputs = [...new Set([...unread, ...takers.keys()])].filter((value) => !makers.has(value));

  for (const box of terminals("input", inputs, takers, boxes)) {
    for (const value of box.values) note(makers, value, box);
  }
  for (const box of terminals("output", outputs, makers, boxes)) {
    for (const value of box.values) note(takers, value, box);
  }
  boxes.forEach((box, index) => (box.index = index));
  const edges = new Map();
  for (const [value, targets] of takers) {
    for (const from of makers.get(value) ?? []) {
      for (const to of targets) {
        const key = `${from.index} ${to.index}`;
        if (from === to) continue;
        if (!edges.has(key)) edges.set(key, { from, to, values: [] });
        edges.get(key).values.push(value);
      }
    }
  }
  return detachLongEdges({ frame, boxes, edges: [...edges.values()] });
}

function portsOf(item, open, isFiltered) {
  if (item.kind === "body") {
    const { parameters, values } = item.frame.scope;
    const isRead = (value, at) => at < Math.max(parameters.length, 1) || values.has(value.id);
    return { reads: open.node.inputs.filter(isRead), writes: open.node.outputs };
  }
  const nodes = item.nodes.filter((node) => !isFiltered || !node.isArithmetic);
  return {
    reads: nodes.flatMap((node) => node.inputs),
    writes: item.nodes.flatMap((node) => node.outputs),
  };
}

// Adds boxes for the values. Many that have the same neighbours, such as caches, share one.
function terminals(role, values, neighbours, boxes) {
  const positions = new Map(boxes.map((box, at) => [box, at]));
  const groups = new Map();
  for (const value of values) {
    const key = [...(neighbours.get(value) ?? [])].map((box) => positions.get(box)).join();
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(value);
  }
  const added = [...groups.values()]
    .flatMap((group) => (group.length > 3 ? [group] : group.map((value) => [value])))
    .map((group) => ({ role, values: group }));
  added.forEach((box) => boxes.push(box));
  return added;
}

// The layout takes time for each rank that an edge passes. Past a budget, the longest edges start
// at a small box that names their source instead.
function detachLongEdges(graph) {
  const MOST_RANKS_PASSED = 200;
  const ranks = new Map(graph.boxes.map((box) => [box, 0]));
  const order = (box) => (box.role === "input" ? -1 : box.index);
  for (const { from, to } of [...graph.edges].sort((a, b) => order(a.to) - order(b.to))) {
    ranks.set(to, Math.max(ranks.get(to), ranks.get(from) + 1));
  }
  // A box with one edge is placed next to its neighbour.
  const isFree = ({ from }) => from.role && graph.edges.filter((edge) => edge.from === from).length === 1;
  const passed = (edge) => Math.abs(ranks.get(edge.to) - ranks.get(edge.from) - 1);
  const long = graph.edges.filter((edge) => passed(edge) > 0 && !isFree(edge));
  let excess = long.reduce((sum, edge) => sum + passed(edge), -MOST_RANKS_PASSED);
  for (const edge of long.sort((a, b) => passed(b) - passed(a))) {
    if (excess <= 0) break;
    excess -= passed(edge);
    edge.from = { role: "reference", values: edge.values, index: graph.boxes.length };
    graph.boxes.push(edge.from);
  }
  return graph;
}

// Each box and edge has a width and a height. It gets its center, and an edge its points too.
function place(graph) {
  const layout = new dagre.graphlib.Graph();
  layout.setGraph({ nodesep: 22, ranksep: 26, edgesep: 14, marginx: 24, marginy: 20 });
  for (const { index, width, height } of graph.boxes) layout.setNode(index, { width, height });
  for (const { from, to, width, height } of graph.edges) {
    layout.setEdge(from.index, to.index, { width, height, labelpos: "c" });
  }
  if (graph.boxes.length) dagre.layout(layout);
  for (const box of graph.boxes) Object.assign(box, layout.node(box.index));
  for (const edge of graph.edges) Object.assign(edge, layout.edge(edge.from.index, edge.to.index));
  return { width: layout.graph().width ?? 0, height: layout.graph().height ?? 0 };
}
