// Reads what page_data.cc has written. anfer/listing.h describes the scopes, nodes and values.

const NODE_KINDS = ["operator", "call", "branch", "loop"];

function readModel(data) {
  const texts = [];
  for (let at = 0; at < data.texts.length; at += 2) {
    texts.push((texts.at(-1) ?? "").slice(0, data.texts[at]) + data.texts[at + 1]);
  }
  const text = (at) => texts[at];
  const formula = (f) => (typeof f === "string" ? BigInt(f) : f === null ? null : texts[f]);
  const fact = (at) => ({ text: texts[Math.abs(at)], isFlagged: at < 0 });
  const note = ([message, node]) => ({ text: text(message), node: text(node) });
  const report = ([verdict, findings, assumptions]) => ({
    verdict: text(verdict),
    findings: findings.map(note),
    assumptions: assumptions.map(note),
  });
  // Of a tensor whose rank is known, `name` is the dtype. Otherwise it is the whole type.
  const types = data.types.map(([name, bits, dims], index) => ({
    index,
    name: text(name).replace(/\b(b?f)loat(?=\d)|\b(u)int(?=\d)|\b(i)nt(?=\d)/g, "$1$2$3"),
    bits,
    dims: dims && dims.map(formula),
  }));

  const readValue = ([id, name, type, elements, numerators, constant, parameters, batch, range]) => ({
    id,
    name: text(name),
    type: types[type],
    elements: elements.map(formula),
    numerators: numerators.map(formula),
    constant: text(constant),
    parameters,
    facts: { batch: fact(batch), ranges: fact(range) },
    producer: null,
    users: [],
  });
  const readScope = ([name, rows, parameters, results, resultNames, nodes]) => {
    const values = rows.map(readValue);
    const pick = (positions) => positions.map((at) => values[at]);
    const readNode = ([kind, op, name, place, modules, attributes, ins, outs, bodies, trips, work]) => ({
      kind: NODE_KINDS[kind],
      op: text(op),
      name: text(name),
      place: text(place),
      modules: modules.map(text),
      attributes: attributes.map(text),
      inputs: pick(ins),
      outputs: pick(outs),
      bodies,
      trips: formula(trips),
      work: formula(work),
    });
    return {
      name: text(name),
      values: new Map(values.map((value) => [value.id, value])),
      parameters: pick(parameters),
      results: pick(results),
      resultNames: resultNames.map(text),
      nodes: nodes.map(readNode),
    };
  };

  const scopes = data.scopes.map(readScope);
  for (const scope of scopes) link(scope, scopes);
  const requirements = data.requirements.map(note);
  const required = new Set(requirements.map((each) => each.text));
  return {
    title: text(data.title),
    entry: scopes[0],
    scopes: calleesFirst(scopes[0]),
    vocabulary: new Vocabulary(data.names.map(text), data.integers.map(text)),
    names: [...data.names, ...data.integers].map(text),
    unknowns: new Map(
      data.unknowns.map(([name, node, lower, upper]) => [
        text(name),
        { node: text(node), lower: formula(lower), upper: formula(upper) },
      ]),
    ),
    // The weights of a PyTorch module are not part of its program.
    hasWeights: scopes.some((scope) => [...scope.values.values()].some((value) => value.parameters)),
    requirements,
    assumptions: data.assumptions.map(note),
    given: data.given.map((at) => note([at, 0])).filter((each) => !required.has(each.text)),
    diagnostics: data.diagnostics.map(([isError, ...rest]) => ({ isError, ...note(rest) })),
    peak: formula(data.peak),
    facts: { batch: report(data.batch), ranges: report(data.ranges) },
  };
}

function link(scope, scopes) {
  scope.results.forEach((value, at) => (value.resultName ??= scope.resultNames[at] ?? value.name));
  for (const value of scope.values.values()) value.isFixed = value.constant !== "";
  for (const node of scope.nodes) {
    node.bodies = node.bodies.map((at) => scopes[at]);
    for (const value of node.inputs) value.users.push(node);
    node.isArithmetic = isArithmetic(node);
    for (const value of node.outputs) {
      value.producer = node;
      value.isFixed = node.isArithmetic && node.inputs.every((input) => input.isFixed);
    }
  }
}

// Whether a node computes only with sizes and constants. Exporters write many, which hide the rest.
function isArithmetic({ kind, work, inputs, outputs }) {
  if (kind !== "operator" || work !== 0n || !inputs.length || !outputs.length) return false;
  if (outputs.some((value) => value.resultName !== undefined)) return false;
  const isKnown = ({ elements }) => elements.length > 0 && !elements.includes(null);
  const isSmall = ({ type }) => type.dims?.every((dim) => typeof dim === "bigint" && dim <= 8n);
  const isSettled = (value) => value.isFixed || value.producer?.isArithmetic;
  return (
    outputs.every(isKnown) ||
    inputs.every((value) => value.isFixed) ||
    (inputs.every(isSettled) && outputs.every(isSmall))
  );
}

// A scope comes after those that it runs, unless they lead back to it.
function calleesFirst(entry) {
  const order = [];
  const seen = new Set([entry]);
  const visit = (scope) => ({ scope, left: scope.nodes.flatMap((node) => node.bodies) });
  for (const stack = [visit(entry)]; stack.length; ) {
    const next = stack.at(-1).left.pop();
    if (!next) order.push(stack.pop().scope);
    else if (!seen.has(next) && seen.add(next)) stack.push(visit(next));
  }
  return order;
}

// With those of their bodies, once for each call. A scope has its `size` once its callees have.
function countNodes(nodes) {
  return nodes.reduce((sum, node) => node.bodies.reduce((n, body) => n + (body.size ?? 0), sum + 1), 0);
}

// These nodes, and once each those of all the scopes that they run.
function nodesBeneath(nodes) {
  const all = [...nodes];
  const seen = new Set();
  for (const node of all) {
    for (const body of node.bodies) {
      if (!seen.has(body) && seen.add(body)) body.nodes.forEach((inner) => all.push(inner));
    }
  }
  return all;
}
