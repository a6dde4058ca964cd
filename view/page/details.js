// The panel on the right: an item, some values, or the explanation of a size.

const MOST_LISTED = 40;

// At most MOST_LISTED rows, and how many are left out.
function listed(items, row) {
  const more = items.length - MOST_LISTED;
  return [items.slice(0, MOST_LISTED).map(row), more > 0 && html("p", { class: "soft" }, `and ${more} more`)];
}

const section = (title, items, row) => items.length > 0 && [html("h3", {}, title), listed(items, row)];
const linkTo = (text, click) =>
  html("button", { class: "link", click }, text.split(/(?<=\/)/).map((step) => [step, html("wbr", {})]));

function typeElement(app, place) {
  const pieces = piecesOfType(place.value.type, app.bindings).map((piece) =>
    piece.axis === undefined ? piece.text : html("button", sizeAttributes(app, place, piece), piece.text),
  );
  return html("code", { class: "type" }, pieces);
}

function valueRow(app, frame, value) {
  const { name, resultName, producer, constant, elements } = value;
  const label = resultName || name || (constant ? "constant" : (producer?.op ?? "value"));
  const known = elements.length || /\}$/.test(constant) ? operandText(value, app.bindings) : "";
  const fact = value.facts[app.shownFacts];
  return html(
    "div",
    { class: "value" },
    producer ? linkTo(label, () => app.reveal(app.tree.itemOf(frame, producer))) : html("span", {}, label),
    constant && !value.type.dims ? html("code", {}, constant) : typeElement(app, { frame, value }),
    known && value.type.dims && html("code", { class: "soft" }, "= " + clipped(known, 200)),
    fact?.text && html("code", { class: classes("fact", fact.isFlagged && "flagged") }, fact.text),
  );
}

// A number is rounded for the eye, and exact in the tooltip.
function amountElement(name, { total, isPartial }) {
  const LONGEST = 90;
  const exact = `${total}`;
  const text = total.value === null ? exact : roughly(total.value, name === "bytes" || name === "peak");
  const isFormula = total.value === null && text.length <= LONGEST;
  const breakable = () => total.summands.map((term) => html("span", { class: "term" }, term));
  const shown = isFormula ? html("code", {}, breakable()) : total.value === null ? "type the sizes" : text;
  const rest = isPartial && html("span", { class: "line soft" }, "some nodes are not counted");
  return html("dd", { "data-cost": name, class: isFormula ? "wide" : null, title: clipped(exact, 2000) }, shown, rest);
}

function costRows(app, item, names = ["parameters", "work", "bytes"]) {
  const titles = { parameters: "Parameters", work: "Multiply-adds", bytes: "Bytes written" };
  return names
    .filter((name) => name !== "parameters" || app.model.hasWeights)
    .map((name) => [html("dt", {}, titles[name]), amountElement(name, app.costs.of(name, item))]);
}

// A function's operators count once for each call.
function operatorCounts(model, item) {
  const counts = new Map();
  const calls = new Map();
  const add = (nodes, times) => {
    for (const { op, kind, isArithmetic, bodies } of nodes) {
      if (kind === "operator" && !isArithmetic) counts.set(op, (counts.get(op) ?? 0) + times);
      for (const body of bodies) calls.set(body, (calls.get(body) ?? 0) + times);
    }
  };
  add(item.nodes, 1);
  for (const scope of [...model.scopes].reverse()) if (calls.has(scope)) add(scope.nodes, calls.get(scope));
  const sorted = [...counts].sort((a, b) => b[1] - a[1]);
  return sorted.map(([op, count]) => `${count}\u00a0${op}`).join(", ");
}

function itemDetails(app, item) {
  const { node, frame } = item;
  const row = (value) => valueRow(app, frame, value);
  const scope = item.kind === "body" ? frame.scope : null;
  const notes = app.notes.filter((note) => node?.name && note.node === node.name);
  return [
    html("h2", {}, itemTitle(item)),
    node && html("p", { class: "soft" }, [node.name, node.op, lastSteps(node.place, 40)].filter((text) => text).join(" · ")),
    item.isScope && item !== app.open && html("button", { click: () => app.show(item) }, "Open"),
    notes.map((note) => html("p", { class: classes("note", app.broken.has(note) && "broken") }, note.text)),
    html("dl", {}, costRows(app, item)),
    section("Attributes", node?.attributes ?? [], (text) => html("code", { class: "line" }, text)),
    section("Inputs", node?.inputs ?? scope?.parameters.filter((value) => !value.constant) ?? [], row),
    section("Outputs", node?.outputs ?? scope?.results ?? [], row),
    item.isScope && [html("h3", {}, "Operators"), html("p", { class: "soft" }, operatorCounts(app.model, item))],
  ];
}

function valueDetails(app, frame, values) {
  return [html("h2", {}, counted(values.length, "value")), listed(values, (value) => valueRow(app, frame, value))];
}

function stepRow(app, { size, place: { frame, value } }) {
  const unknown = app.model.unknowns.get(size);
  const node = value.producer;
  const verb = size === null ? "It becomes unknown at" : unknown ? "has no formula in the inputs; it arises at" : "comes from";
  const role = value.constant ? "the constant" : frame.parent ? "the parameter" : "the input";
  const number = app.bindings.show(size);
  const bounds = unknown && [unknown.lower, unknown.upper].map((end) => app.bindings.show(end));
  const spelled = (each) => operandText(each, app.formulas);
  return html(
    "li",
    {},
    size !== null && html("code", { class: "formula" }, `${size}`),
    size !== null && number !== `${size}` && html("code", {}, ` = ${number}`),
    ` ${verb} `,
    node
      ? linkTo(node.name || node.op, () => app.reveal(app.tree.itemOf(frame, node), true))
      : [role + " ", html("b", {}, value.name)],
    html("code", { class: "line soft" }, node ? `${node.op}(${node.inputs.slice(0, 6).map(spelled).join(", ")})` : spelled(value)),
    bounds && html("code", { class: "line soft" }, `between ${bounds[0]} and ${bounds[1]}`),
  );
}

function explanationDetails(app, place, axis) {
  const steps = explain(place, place.value.type.dims[axis], app.model.vocabulary);
  return [
    html("h2", {}, `Axis ${axis}`),
    valueRow(app, place.frame, place.value),
    html("h3", {}, "Where it comes from"),
    html("ol", { id: "steps" }, steps.map((step) => stepRow(app, step))),
  ];
}
