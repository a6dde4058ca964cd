// Makes the page's elements. Text only ever becomes text nodes, so no name can turn into markup.

const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== null) element.setAttribute(name, value);
  }
  return replaceContent(element, children);
}

function replaceContent(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

// An attribute whose value is a function listens to the event of its name.
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const classes = (...names) => names.filter((name) => name).join(" ");
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const clipped = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);
const clippedInside = (text, most) =>
  text.length > most ? text.slice(0, most / 2 - 1) + "…" + text.slice(-most / 2) : text;

// The end of a path says most.
function lastSteps(path, most) {
  const steps = path.replace(/_output_0$/, "").split("/");
  let first = 0;
  while (first + 1 < steps.length && steps.slice(first).join("/").length > most) ++first;
  return (first ? "…/" : "") + clippedInside(steps.slice(first).join("/"), most);
}

// "1.23 G", or with `isBytes` "1.15 GiB".
function roughly(number, isBytes) {
  const [base, units] = isBytes ? [1024, "B KiB MiB GiB TiB PiB EiB"] : [1000, " k M G T P E"];
  let value = Number(number);
  let unit = 0;
  for (; Math.abs(value) >= base && unit < 6; ++unit) value /= base;
  return `${unit ? Number(value.toPrecision(3)) : value} ${units.split(" ")[unit]}`.trim();
}

// A type as pieces {text, axis}. Only the sizes have an axis.
function piecesOfType(type, bindings, longest = Infinity) {
  if (!type.dims) return [{ text: clipped(type.name, 2 * longest) }];
  const dims = type.dims.flatMap((dim, axis) => [
    { text: axis ? ", " : "" },
    { text: clipped(bindings.show(dim), longest), axis },
  ]);
  return [{ text: type.name + "[" }, ...dims, { text: "]" }];
}

// The attributes of a size that explains itself when it is clicked.
function sizeAttributes(app, place, { text, axis }) {
  const dim = place.value.type.dims[axis];
  const isTyped = app.model.vocabulary.namesIn(dim).some((name) => app.bindings.numbers.has(name));
  const isImpossible = isTyped && /^(-\d+|undefined)$/.test(text);
  return {
    class: classes("size", typeof dim !== "bigint" && "formula", isTyped && "typed", isImpossible && "broken"),
    click: (event) => {
      event.stopPropagation();
      app.explain(place, axis);
    },
  };
}

// A constant or a known size as an operand: its elements if they are known, or else its type.
function operandText(value, bindings) {
  const { elements, type, constant } = value;
  if (elements.length && !elements.includes(null)) {
    const shown = elements.map((each) => (each === 2n ** 63n - 1n ? "end" : bindings.show(each)));
    return type.dims?.length ? `[${shown.join(", ")}]` : shown[0];
  }
  const listed = /\{(.*)\}$/.exec(constant)?.[1];
  if (listed !== undefined) return type.dims?.length ? `[${listed}]` : listed;
  return constant || piecesOfType(type, bindings).map((piece) => piece.text).join("");
}

function itemTitle(item) {
  if (!item.node) return item.label;
  const { kind, op } = item.node;
  return kind === "call" && item.label ? item.label : op.replace(/^.*::/, "");
}
