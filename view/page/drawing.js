// Draws the open scope, and lets the reader move and zoom it.

const LINE_HEIGHT = 15;
const FONTS = {
  title: "600 13px system-ui, sans-serif",
  note: "11px system-ui, sans-serif",
  code: "11px ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace",
};

const ruler = document.createElement("canvas").getContext("2d");

// A line is {font, pieces}, and perhaps has a `class`, or the `value` whose type it shows.
const plainLine = (font, text, more) => ({ font, pieces: [{ text }], ...more });

function widthOfLine({ font, pieces }) {
  ruler.font = FONTS[font];
  return ruler.measureText(pieces.map((piece) => piece.text).join("")).width;
}

// Breaks a long type into lines, each before a size.
function wrapped(pieces) {
  const LONGEST = 44;
  const lines = [[]];
  for (const piece of pieces) {
    const length = lines.at(-1).reduce((sum, { text }) => sum + text.length, piece.text.length);
    if (piece.axis > 0 && length > LONGEST) lines.push([]);
    lines.at(-1).push(piece);
  }
  return lines;
}

// A curve through the middles between the points, which never leaves their hull.
function pathThrough(points) {
  const parts = points.slice(1, -1).map((point, at) => {
    const next = points[at + 2];
    const end = at + 3 < points.length ? { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 } : next;
    return `Q${point.x},${point.y} ${end.x},${end.y}`;
  });
  return `M${points[0].x},${points[0].y}${parts.join("")}`;
}

class Drawing {
  #scale = 1;
  #graph = null;
  #size = null;

  constructor(app) {
    this.app = app;
    this.canvas = byId("canvas");
    this.#listen();
  }

  // With `keepsView`, the zoom and the scrolling stay as they are.
  layOut(keepsView = false) {
    const graph = (this.#graph = graphOf(this.app.open, this.app.showsArithmetic));
    const measure = (part, lines, padX, padY) => {
      part.width = Math.max(...lines.map(widthOfLine)) + 2 * padX;
      part.height = lines.length * LINE_HEIGHT + 2 * padY;
    };
    for (const box of graph.boxes) measure(box, this.#linesOfBox(box), 12, box.item ? 7 : 4);
    for (const edge of graph.edges) measure(edge, this.#linesOfEdge(edge), 4, 1);
    this.#size = place(graph);
    this.paint();
    if (keepsView) return this.zoom(this.#scale);
    const LEAST_READABLE = 0.75;
    const across = Math.min(1.1, this.canvas.clientWidth / this.#size.width);
    this.zoom(this.#fitting >= LEAST_READABLE ? this.#fitting : Math.max(across, LEAST_READABLE));
    const top = graph.boxes.reduce((a, b) => (b.item && (!a || b.y < a.y) ? b : a), null);
    this.canvas.scrollTo((top?.x ?? 0) * this.#scale - this.canvas.clientWidth / 2, 0);
  }

  // Whether the labels, as they would be now, are narrow enough for their places.
  get labelsFit() {
    const fits = (part, lines) => lines.every((line) => widthOfLine(line) <= part.width);
    return (
      this.#graph.boxes.every((box) => fits(box, this.#linesOfBox(box))) &&
      this.#graph.edges.every((edge) => fits(edge, this.#linesOfEdge(edge)))
    );
  }

  paint() {
    const { boxes, edges } = this.#graph;
    const arrow = svg(
      "marker",
      { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" },
      svg("path", { d: "M0,0.5L8,4L0,7.5z" }),
    );
    const hottest = Math.max(0, ...boxes.map((box) => (box.item ? this.app.share(box.item) : 0)));
    replaceContent(
      byId("drawing"),
      svg("defs", {}, arrow),
      edges.map(({ points }) => svg("path", { class: "edge", d: pathThrough(points) })),
      edges.map((edge) => this.#paintLabel(edge)),
      boxes.map((box) => this.#paintBox(box, hottest)),
    );
    this.markSelection();
  }

  markSelection() {
    for (const { item, element } of this.#graph.boxes) {
      element.classList.toggle("selected", !!item && item === this.app.selected);
    }
  }

  scrollTo(item) {
    const box = this.#graph.boxes.find((each) => each.item === item);
    const { clientWidth, clientHeight } = this.canvas;
    this.canvas.scrollTo(box.x * this.#scale - clientWidth / 2, box.y * this.#scale - clientHeight / 2);
  }

  zoom(scale) {
    const { canvas } = this;
    const growth = (scale = Math.min(Math.max(scale, 0.05), 3)) / this.#scale;
    const left = (canvas.scrollLeft + canvas.clientWidth / 2) * growth - canvas.clientWidth / 2;
    const top = (canvas.scrollTop + canvas.clientHeight / 2) * growth - canvas.clientHeight / 2;
    const { width, height } = this.#size;
    this.#scale = scale;
    byId("drawing").setAttribute("viewBox", `0 0 ${width} ${height}`);
    byId("drawing").setAttribute("width", Math.floor(width * scale));
    byId("drawing").setAttribute("height", Math.floor(height * scale));
    canvas.scrollTo(left, top);
  }

  get #fitting() {
    const { offsetWidth, offsetHeight } = this.canvas;
    return Math.min(1.1, offsetWidth / this.#size.width, offsetHeight / this.#size.height);
  }

  #listen() {
    const { canvas } = this;
    byId("zoom-in").addEventListener("click", () => this.zoom(this.#scale * 1.25));
    byId("zoom-out").addEventListener("click", () => this.zoom(this.#scale / 1.25));
    byId("zoom-fit").addEventListener("click", () => this.zoom(this.#fitting));
    canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(this.#scale * 2 ** (-Math.sign(event.deltaY) / 6));
    });
    canvas.addEventListener("pointermove", (event) => {
      const isDragged = event.buttons === 1 && event.pointerType === "mouse";
      if (isDragged) canvas.scrollBy(-event.movementX, -event.movementY);
    });
  }

  #linesOfBox({ item, role, values }) {
    const { app } = this;
    if (!item) {
      const [first] = values;
      const name = (role === "output" && first.resultName) || first.name || first.constant || role;
      const more = values.length > 1 ? ` and ${values.length - 1} more` : "";
      return [plainLine("note", lastSteps(name, 44) + more)];
    }
    const title = clippedInside(itemTitle(item), 44);
    const notes = [];
    if (item.kind === "repeat") notes.push(`${item.members.length} alike`);
    if (item.node) {
      const { kind, op, trips } = item.node;
      // Exporters name a node after its operator, which says nothing new.
      const name = kind === "call" ? op : item.label.replace(/(^|\/)([^/]*?)(_\d+)?$/, (all, _, last) => (last.toLowerCase() === op.toLowerCase() ? "" : all));
      if (name && name !== itemTitle(item)) notes.push(clippedInside(name, 36));
      if (kind === "loop" && trips !== null) notes.push(`up to ${clipped(app.bindings.show(trips), 24)} trips`);
      if (item.node.bodies.length && !item.isScope) notes.push("recursion");
    }
    if (item.isScope) notes.push(counted(countNodes(item.nodes) - (item.node ? 1 : 0), "node"));
    const cost = app.costText(item);
    if (cost) notes.push(cost);
    const lines = [plainLine("title", title)];
    if (notes.length) lines.push(plainLine("note", notes.join(" · "), { class: "soft" }));
    const isWritten = (value) => value.constant || (!app.showsArithmetic && value.producer?.isArithmetic);
    const operands = item.node && !item.isScope ? item.node.inputs.filter(isWritten) : [];
    const text = operands.map((value) => operandText(value, app.bindings)).join(", ");
    if (text) lines.push(plainLine("code", clipped(text, 44), { class: "soft" }));
    return lines;
  }

  // Values of one type and fact share a line.
  #linesOfEdge({ values }) {
    const MOST_TYPES = 3;
    const { bindings, shownFacts } = this.app;
    const groups = new Map();
    for (const value of values) {
      const key = `${value.type.index} ${value.facts[shownFacts]?.text}`;
      groups.set(key, { value, count: (groups.get(key)?.count ?? 0) + 1 });
    }
    const lines = [...groups.values()].slice(0, MOST_TYPES).flatMap(({ value, count }) => {
      const pieces = [...piecesOfType(value.type, bindings, 56), { text: count > 1 ? ` ×${count}` : "" }];
      const fact = value.facts[shownFacts];
      const style = { class: classes("fact", fact?.isFlagged && "flagged") };
      const text = fact?.text || (fact?.isFlagged ? "no bound" : "");
      return [...wrapped(pieces).map((line) => ({ font: "code", pieces: line, value })), ...(text ? [plainLine("code", text, style)] : [])];
    });
    if (groups.size > MOST_TYPES) {
      lines.push(plainLine("note", `and ${counted(groups.size - MOST_TYPES, "other type")}`, { class: "soft" }));
    }
    return lines;
  }

  #paintLines(lines) {
    return lines.map((line, at) => {
      const where = { frame: this.#graph.frame, value: line.value };
      const y = (at - (lines.length - 1) / 2) * LINE_HEIGHT;
      const spans = line.pieces.map((piece) =>
        piece.axis === undefined ? piece.text : svg("tspan", sizeAttributes(this.app, where, piece), piece.text),
      );
      return svg("text", { y, class: line.class ?? null, style: `font: ${FONTS[line.font]}` }, spans);
    });
  }

  #paintLabel(edge) {
    const { x, y, height, values } = edge;
    const lines = this.#linesOfEdge(edge);
    const width = Math.max(...lines.map(widthOfLine)) + 6;
    return svg(
      "g",
      { class: "label", transform: `translate(${x},${y})`, click: () => this.app.showValues(this.#graph.frame, values) },
      svg("title", {}, values.slice(0, 10).map((value) => value.name).join("\n")),
      svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: 3 }),
      this.#paintLines(lines),
    );
  }

  #paintBox(box, hottest) {
    const { app } = this;
    const { item, role, values, x, y, width, height } = box;
    const rectangle = (shift) =>
      svg("rect", { x: shift - width / 2, y: shift - height / 2, width, height, rx: item ? 6 : height / 2 });
    const select = () => (item ? app.select(item) : app.showValues(this.#graph.frame, values));
    const enter = () => item?.isScope && app.show(item.kind === "repeat" ? item.children[0] : item);
    const heat = item && hottest > 0 ? Math.sqrt(app.share(item) / hottest) : 0;
    const attributes = {
      class: classes("box", role, item?.isScope && "scope", item && app.isBroken(item) && "broken"),
      transform: `translate(${x},${y})`,
      style: `--heat: ${Math.round(100 * heat)}%`,
      tabindex: 0,
      click: select,
      dblclick: enter,
      keydown: (event) => event.key === "Enter" && (item === app.selected ? enter() : select()),
    };
    const shifts = item?.kind === "repeat" ? [6, 3, 0] : [0];
    return (box.element = svg("g", attributes, shifts.map(rectangle), this.#paintLines(this.#linesOfBox(box))));
  }
}
