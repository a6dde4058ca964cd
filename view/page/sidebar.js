// The panel on the left: sizes, conditions, totals, findings and the tree.

function sizeInputs(app) {
  const { names, unknowns, vocabulary } = app.model;
  const row = (name) => {
    const pattern = vocabulary.sizes.has(name) ? /^\d{1,19}$/ : /^-?\d{1,19}$/;
    const input = ({ target }) => {
      const text = target.value.trim();
      target.setAttribute("aria-invalid", text !== "" && !pattern.test(text));
      app.setSize(name, pattern.test(text) ? BigInt(text) : null);
    };
    const field = html("input", { input, inputmode: "numeric", placeholder: "any", autocomplete: "off" });
    return html("label", { class: "field" }, html("code", { title: name }, name), field);
  };
  const given = names.filter((name) => !unknowns.has(name));
  const found = names.filter((name) => unknowns.has(name));
  const summary = html("summary", {}, `${counted(found.length, "size")} that the data decide`);
  return [
    html("h2", {}, "Sizes"),
    given.length ? html("div", { class: "fields" }, given.map(row)) : html("p", { class: "soft" }, "The inputs' sizes are all fixed."),
    found.length > 0 && html("details", {}, summary, html("div", { class: "fields" }, found.map(row))),
  ];
}

function noteRow(app, note, style, remark) {
  const reveal = () => {
    const item = app.tree.nodeNamed(note.node);
    if (item) app.reveal(item);
  };
  return html(
    "div",
    { class: classes("note", style), title: clipped(`${note.text}\n${note.node}`, 2000) },
    html("span", { class: "text" }, clipped(note.text, 160)),
    remark && html("span", { class: "remark" }, remark),
    note.node && linkTo(lastSteps(note.node, 36), reveal),
  );
}

// What is broken comes first, and is never folded away.
function conditionRows(app) {
  const ALWAYS_SHOWN = 3;
  const { bindings, broken, model } = app;
  const row = (note) => {
    const holds = bindings.holds(note.text);
    const remark = broken.has(note) && holds === null && "unless an input is empty";
    return noteRow(app, note, classes("condition", broken.has(note) ? "broken" : holds && "holds"), remark);
  };
  const group = (title, notes, least) => {
    const failing = notes.filter((note) => broken.has(note));
    const others = notes.filter((note) => !broken.has(note)).sort((a, b) => a.text.length - b.text.length);
    const shown = [...failing, ...others.splice(0, Math.max(0, least - failing.length))];
    const toggle = ({ target }) => app.unfolded[target.open ? "add" : "delete"](title);
    const folded = html(
      "details",
      { toggle, open: app.unfolded.has(title) ? "" : null },
      html("summary", {}, shown.length ? `${others.length} more` : `${title}: ${others.length}`),
      others.map(row),
    );
    return [shown.length > 0 && html("h2", {}, title), shown.map(row), others.length > 0 && folded];
  };
  return [
    group("Requirements", model.requirements, ALWAYS_SHOWN),
    group("Assumptions", model.assumptions, 0),
    group("Given facts and bounds", model.given, 0),
  ];
}

function totalRows(app) {
  const peak = app.bindings.polynomial(app.model.peak);
  return [
    html("h2", {}, "Whole model"),
    html("dl", {}, costRows(app, app.tree.root, ["parameters", "work"]), peak && [html("dt", {}, "Peak live bytes"), amountElement("peak", { total: peak })]),
  ];
}

function findingRows(app) {
  const { diagnostics, facts } = app.model;
  const report = facts[app.shownFacts];
  const list = (notes, row) => html("div", { class: "scrolls" }, listed(notes, row));
  const errorsFirst = [...diagnostics].sort((a, b) => b.isError - a.isError);
  return [
    diagnostics.length > 0 && [
      html("h2", {}, "Diagnostics"),
      list(errorsFirst, (note) => noteRow(app, note, note.isError ? "broken" : "warning")),
    ],
    report && [
      html("h2", {}, app.shownFacts === "batch" ? "Batch" : "Ranges"),
      html("p", { id: "verdict" }, report.verdict),
      list([...report.findings, ...report.assumptions], (note) =>
        report.findings.includes(note) ? noteRow(app, note, "warning") : noteRow(app, note, "", "assumed"),
      ),
    ],
  ];
}

// Only scopes are listed. Their nodes are in the drawing.
function treeRows(app) {
  const rows = [];
  const whole = app.share(app.tree.root);
  for (const stack = [[app.tree.root, 0]]; stack.length; ) {
    const [item, depth] = stack.pop();
    const isExpanded = app.expanded.has(item);
    const inner = item.children.filter((child) => child.isScope && !child.isArithmetic);
    if (isExpanded) for (const child of [...inner].reverse()) stack.push([child, depth + 1]);
    const toggle = () => app.expand(item, !isExpanded);
    const share = whole > 0 ? Math.round((100 * app.share(item)) / whole) : 0;
    rows.push(
      html(
        "div",
        {
          role: "treeitem",
          class: classes("row", item === app.open && "open", app.isBroken(item) && "broken"),
          style: `--depth: ${Math.min(depth, 12)}; --share: ${Math.min(share, 100)}%`,
          "aria-level": depth + 1,
          "aria-expanded": inner.length ? isExpanded : null,
        },
        html("button", { class: "twisty", click: toggle, tabindex: -1 }, inner.length > 0 && (isExpanded ? "▾" : "▸")),
        html("button", { class: "name", title: item.label, click: () => app.show(item) }, item.label || itemTitle(item)),
        item.kind === "repeat" && html("span", { class: "badge" }, `×${item.members.length}`),
        whole > 0 && html("span", { class: "meter", title: `${share}% of the whole` }),
      ),
    );
  }
  return rows;
}

function matchRows(app, items) {
  const row = (item) => {
    const path = item.ancestry.slice(1).map((each) => each.label).join(" / ");
    const click = () => app.closeSearch(item);
    return html("button", { click }, html("b", {}, itemTitle(item)), html("span", { class: "soft" }, clippedInside(path, 70)));
  };
  return items.length ? listed(items, row) : html("p", { class: "soft" }, "Nothing has this name.");
}
