// Keeps a list of sibling items short enough to draw. Repeated layers fold into one item, and a list
// that names give no structure is cut where few values cross.

const MOST_DRAWN = 90;
const MOST_WITH_ARITHMETIC = 240;

// Of the operators and the weights' types. Arithmetic is left out, since only the first layer to
// need a size computes it.
function signatureOf(nodes) {
  const parts = nodes
    .filter((node) => !node.isArithmetic)
    .map((node) => [
      node.bodies.length ? node.bodies.map((body) => body.signature) : node.op,
      // A node without operands may stand for a weight.
      (node.inputs.length ? node.inputs.filter((value) => value.parameters > 0) : node.outputs).map(
        (value) => value.type.index,
      ),
    ]);
  return numberOf(parts);
}

// "layer.{1..11}" for "layer.1" to "layer.11".
function spanLabel(members) {
  const [first, last] = [members[0], members.at(-1)].map(({ label }) => label.split(/(\d+)/));
  const differing = first.flatMap((part, at) => (part === last[at] ? [] : [at]));
  if (first.length !== last.length || differing.length !== 1 || differing[0] % 2 === 0) {
    return `${members[0].label} … ${members.at(-1).label}`;
  }
  const [at] = differing;
  first[at] = `{${first[at]}..${last[at]}}`;
  return first.join("");
}

// Folds neighbours that have one structure, and whose names differ only in their numbers.
function foldNamedRepeats(items) {
  const stem = (item) => item.label.replace(/\d+/g, "#");
  const runs = [];
  let run = null;
  for (const item of items) {
    const isSame = run && stem(run[0]) === stem(item) && run[0].signature === item.signature;
    if (isSame && item.isScope) {
      run.push(item);
      continue;
    }
    runs.push([item]);
    if (!item.isArithmetic) run = item.isScope ? runs.at(-1) : null;
  }
  return runs.map((each) => (each.length > 1 ? Item.around("repeat", spanLabel(each), each) : each[0]));
}

// Where scopes hold nearly everything, a long run of single nodes between them, such as the making
// of a mask, would hide the outline.
function gatherLooseNodes(items) {
  const LEAST_GATHERED = 8;
  const weight = (some) => some.flatMap((item) => item.beneath).filter((node) => !node.isArithmetic).length;
  const isLoose = (item) => item.isArithmetic || !(item.isScope || item.label.includes("/"));
  if (3 * weight(items.filter(isLoose)) > weight(items)) return items;
  const runs = [];
  for (const item of items) {
    if (isLoose(item) && runs.length && isLoose(runs.at(-1)[0])) runs.at(-1).push(item);
    else runs.push([item]);
  }
  return runs.flatMap((run, at) => {
    if (!isLoose(run[0]) || weight(run) < LEAST_GATHERED) return run;
    const label = runs[at + 1] ? `before ${runs[at + 1][0].label}` : `after ${runs[at - 1][0].label}`;
    return Item.around("group", label, run);
  });
}

// For each position, how many values are made before it and used from there on.
function crossings(items) {
  const lastUse = new Map();
  items.forEach((item, at) => {
    for (const node of item.nodes) for (const value of node.inputs) lastUse.set(value, at);
  });
  const counts = new Int32Array(items.length + 1);
  items.forEach((item, at) => {
    for (const node of item.nodes) {
      for (const value of node.isArithmetic ? [] : node.outputs) {
        if (!(lastUse.get(value) > at)) continue;
        ++counts[at + 1];
        --counts[lastUse.get(value) + 1];
      }
    }
  });
  for (let at = 1; at < counts.length; ++at) counts[at] += counts[at - 1];
  return counts;
}

// The stretch with a period whose folding hides the most tokens, or null.
function longestRepeat(tokens) {
  const MOST_COMPARISONS = 2e7;
  const longest = Math.min(tokens.length / 2, MOST_COMPARISONS / tokens.length);
  let best = null;
  let mostHidden = 11;
  for (let period = 4; period <= longest; ++period) {
    for (let at = 0, start = 0; at + period <= tokens.length; ++at) {
      if (at + period < tokens.length && tokens[at] === tokens[at + period]) continue;
      const hidden = Math.floor((at - start) / period) * period;
      if (hidden > mostHidden) [mostHidden, best] = [hidden, { start, period, end: at + period }];
      start = at + 1;
    }
  }
  return best;
}

// The dotted prefix that the names of the items' weights share, such as "layers.3".
function weightsPrefix(items) {
  const names = items
    .flatMap((item) => item.nodes.flatMap((node) => node.inputs))
    .filter((value) => value.parameters > 0 && value.name.includes("."))
    .map((value) => value.name.split(".").slice(0, -1));
  if (names.length < 2) return "";
  const length = names[0].findIndex((part, at) => names.some((name) => name[at] !== part));
  return names[0].slice(0, length < 0 ? undefined : length).join(".");
}

// `edges` are positions among the items. Each stretch between two of them becomes a group.
function groupsBetween(items, edges, noun) {
  const stretches = edges.slice(1).map((end, at) => items.slice(edges[at], end));
  const names = stretches.map(weightsPrefix);
  const areDistinct = !names.includes("") && new Set(names).size === names.length;
  return stretches.map((members, at) =>
    Item.around("group", areDistinct ? names[at] : `${noun} ${at + 1}`, members),
  );
}

// The positions of the items that count towards the length of the list; none if it is short enough.
function overlongMarks(items) {
  const drawn = items.flatMap((item, at) => (item.isArithmetic ? [] : [at]));
  if (drawn.length > MOST_DRAWN) return drawn;
  return items.length > MOST_WITH_ARITHMETIC ? [...items.keys()] : null;
}

// A stretch that starts at a mark takes the arithmetic before it along.
const edgeBefore = (marks, mark) => (mark === 0 ? 0 : marks[mark - 1] + 1);

function foldLongestRepeat(items, marks) {
  const repeat = longestRepeat(Int32Array.from(marks, (at) => items[at].signature));
  if (!repeat) return null;
  const { start, period, end } = repeat;
  const widths = crossings(items);
  const countFrom = (first) => Math.floor((end - first) / period);
  const cost = (first) => {
    const losesOne = countFrom(first) < countFrom(start);
    if (losesOne && countFrom(start) < 4) return Infinity;
    return widths[edgeBefore(marks, first + period)] + (losesOne ? 0.5 : 0);
  };
  let first = start;
  for (let at = start; at < start + period; ++at) if (cost(at) < cost(first)) first = at;
  const edges = Array.from({ length: countFrom(first) + 1 }, (_, at) =>
    edgeBefore(marks, first + at * period),
  );
  const blocks = groupsBetween(items, edges, "block");
  const folded = Item.around("repeat", spanLabel(blocks), blocks);
  return [...items.slice(0, edges[0]), folded, ...items.slice(edges.at(-1))];
}

// Each part ends at the narrowest place near its due length. A repeat stays in sight if it can.
function cutIntoParts(items, marks) {
  const widths = crossings(items);
  const width = (mark) => widths[edgeBefore(marks, mark)];
  const length = Math.ceil(Math.max(0.6 * MOST_DRAWN, marks.length / 30));
  const repeats = marks.filter((at) => items[at].kind === "repeat");
  const stops = repeats.length <= 10 ? repeats.flatMap((at) => [at, at + 1]) : [];
  const edges = [0];
  for (let from = 0; from + 1.3 * length < marks.length; ) {
    let best = from + Math.ceil(length / 2);
    for (let at = best; at < from + 1.2 * length; ++at) if (width(at) <= width(best)) best = at;
    edges.push(edgeBefore(marks, (from = best)));
  }
  const sorted = [...new Set([...edges, ...stops, items.length])].sort((a, b) => a - b);
  const parts = groupsBetween(items, sorted, "part");
  return parts.map((part) => (part.members.length === 1 ? part.members[0] : part));
}

function shorten(items, findsRepeats) {
  const MOST_ROUNDS = 12;
  let marks = overlongMarks(items);
  for (let round = 0; findsRepeats && marks && round < MOST_ROUNDS; ++round) {
    const folded = foldLongestRepeat(items, marks);
    if (!folded) break;
    marks = overlongMarks((items = folded));
  }
  return marks ? cutIntoParts(items, marks) : items;
}
