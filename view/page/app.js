// The page's state, and what each of the reader's actions changes.

// Colours need numbers, so a size that the reader has not typed counts as this.
const STAND_IN_SIZE = 128n;

class App {
  open = null; // The item whose children are drawn.
  selected = null;
  expanded = null; // A set of items of the tree.
  unfolded = new Set(); // Titles of lists.
  #details = null; // Gives the content of the right panel, if that is not the open item.

  constructor(model) {
    this.model = model;
    this.tree = new Tree(model);
    this.formulas = new Bindings(model.vocabulary, new Map());
    this.notes = [...model.requirements, ...model.assumptions, ...model.given, ...model.diagnostics];
    this.#bind(new Map());
    this.drawing = new Drawing(this);
    byId("title").textContent = document.title = model.title;
    byId("colour").querySelector("[value=parameters]").disabled = !model.hasWeights;
    replaceContent(byId("sizes"), sizeInputs(this));
    this.#listen();
    this.#paintSummary();
    this.expanded = new Set(this.tree.trunk);
    this.show(this.tree.start);
  }

  get colour() {
    return byId("colour").value;
  }

  get shownFacts() {
    return byId("facts").value;
  }

  get showsArithmetic() {
    return byId("arithmetic").checked;
  }

  // The item's cost in the measure of the colours.
  share(item) {
    return this.colour ? Math.max(0, Number(this.standInCosts.of(this.colour, item).total.value)) : 0;
  }

  // That cost for people, if the typed sizes decide it.
  costText(item) {
    const { total, isPartial } = this.colour ? this.costs.of(this.colour, item) : {};
    if (!total?.value) return "";
    const unit = { work: " MACs", parameters: " parameters", bytes: "" }[this.colour];
    return roughly(total.value, this.colour === "bytes") + (isPartial ? "+" : "") + unit;
  }

  isBroken(item) {
    return this.brokenNodes.size > 0 && item.beneath.some((node) => this.brokenNodes.has(node.name));
  }

  show(item) {
    this.open = item;
    this.selected = null;
    for (const each of item.ancestry) this.expanded.add(each);
    const crumb = (each) => html("button", { click: () => this.show(each) }, clippedInside(each.label || itemTitle(each), 32));
    replaceContent(byId("path"), item.ancestry.slice(-8).map(crumb));
    this.drawing.layOut();
    this.#paintTree();
    if (item.parent) this.#scrollTree();
    this.#setDetails(null);
  }

  select(item) {
    this.selected = item;
    this.drawing.markSelection();
    this.#setDetails(() => itemDetails(this, item));
  }

  // Opens the scope around the item, and selects it there.
  reveal(item, keepsDetails = false) {
    const details = this.#details;
    if (item.isArithmetic) byId("arithmetic").checked = true;
    this.show(item.parent);
    this.select(item);
    this.drawing.scrollTo(item);
    if (keepsDetails) this.#setDetails(details);
  }

  showValues(frame, values) {
    this.#setDetails(() => valueDetails(this, frame, values));
  }

  explain(place, axis) {
    this.#setDetails(() => explanationDetails(this, place, axis));
  }

  expand(item, isExpanded) {
    this.expanded[isExpanded ? "add" : "delete"](item);
    this.#paintTree();
  }

  // `number` is null for no number.
  setSize(name, number) {
    const numbers = new Map(this.bindings.numbers);
    if (number === null) numbers.delete(name);
    else numbers.set(name, number);
    this.#bind(numbers);
    this.#repaint();
  }

  closeSearch(item) {
    byId("matches").hidden = true;
    if (item) this.reveal(item);
  }

  #bind(numbers) {
    const { model } = this;
    const standIns = new Map(model.names.map((name) => [name, numbers.get(name) ?? STAND_IN_SIZE]));
    this.bindings = new Bindings(model.vocabulary, numbers);
    this.costs = new Costs(model, this.bindings);
    this.standInCosts = new Costs(model, new Bindings(model.vocabulary, standIns));
    const isBroken = (note) => note.isError ?? (numbers.size > 0 && this.bindings.holds(note.text, true) === false);
    this.broken = new Set(this.notes.filter(isBroken));
    this.brokenNodes = new Set([...this.broken].map((note) => note.node).filter((name) => name));
  }

  #repaint(isLaidOutAgain = false) {
    if (isLaidOutAgain || !this.drawing.labelsFit) this.drawing.layOut(true);
    else this.drawing.paint();
    this.#paintSummary();
    this.#paintTree();
    this.#setDetails(this.#details);
  }

  #paintSummary() {
    replaceContent(byId("conditions"), conditionRows(this));
    replaceContent(byId("totals"), totalRows(this));
    replaceContent(byId("findings"), findingRows(this));
    const isGuessed = this.colour && this.costs.of(this.colour, this.tree.root).total.value === null;
    const isRefused = [...this.broken].some((note) => note.isError === undefined);
    byId("legend").textContent =
      (isRefused
        ? "These sizes break a condition, so the shapes and costs need not be those of any run."
        : "Double-click a scope to open it. Click a size to see where it comes from.") +
      (isGuessed ? ` The colours take ${STAND_IN_SIZE} for each size that has no number.` : "");
  }

  #paintTree() {
    replaceContent(byId("tree"), treeRows(this));
  }

  // scrollIntoView would also move the notebook around the page.
  #scrollTree() {
    const panel = document.querySelector("nav");
    const below = byId("tree").querySelector(".open")?.getBoundingClientRect().bottom - panel.getBoundingClientRect().bottom;
    if (below > 0) panel.scrollBy(0, below + 40);
  }

  #setDetails(details) {
    this.#details = details;
    const close = html("button", { class: "close", "aria-label": "Close", click: () => this.#setDetails(null) }, "×");
    byId("details").classList.toggle("asked", details !== null);
    replaceContent(byId("details"), details ? [close, details()] : itemDetails(this, this.open));
  }

  #listen() {
    byId("colour").addEventListener("change", () => this.#repaint());
    byId("facts").addEventListener("change", () => this.#repaint(true));
    byId("arithmetic").addEventListener("change", () => this.show(this.open));
    const search = byId("search");
    const find = () => {
      byId("matches").hidden = search.value.trim() === "";
      replaceContent(byId("matches"), matchRows(this, this.tree.search(search.value)));
    };
    search.addEventListener("input", find);
    search.addEventListener("focus", find);
    search.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.closeSearch(this.tree.search(search.value)[0]);
    });
    document.addEventListener("keydown", (event) => event.key === "Escape" && this.closeSearch(null));
    document.addEventListener("pointerdown", ({ target }) => byId("finder").contains(target) || this.closeSearch(null));
  }
}

const app = new App(readModel(JSON.parse(byId("data").textContent)));
