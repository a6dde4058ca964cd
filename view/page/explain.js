// Traces a size back to the inputs, as `anfer explain` does, but along the calls that the reader
// came through. A place is {frame, value}.

const sizesIn = (value) => [...(value.type.dims ?? []), ...value.elements, ...value.numerators];

// The places that a value is made from.
function sourcesOf({ frame, value }) {
  const placesIn = (where, values) => values.map((each) => ({ frame: where, value: each }));
  if (value.producer) {
    const results = frame.enter(value.producer).flatMap((body) => placesIn(body, body.scope.results));
    return [...results, ...placesIn(frame, value.producer.inputs)];
  }
  if (!frame.parent || (value.constant && !frame.scope.parameters.includes(value))) return [];
  const position = frame.scope.parameters.indexOf(value);
  if (position >= 0) {
    const given = frame.call.inputs;
    return placesIn(frame.parent, [...given.slice(position, position + 1), ...given]);
  }
  for (let outer = frame.parent; outer; outer = outer.parent) {
    if (outer.scope.values.has(value.id)) return placesIn(outer, [outer.scope.values.get(value.id)]);
  }
  return [];
}

// The earliest place that a chain of values with the property leads back to.
function follow(place, has) {
  const seen = new Map();
  const isNew = ({ frame, value }) => !seen.get(frame)?.has(value);
  for (;;) {
    if (!seen.has(place.frame)) seen.set(place.frame, new Set());
    seen.get(place.frame).add(place.value);
    const next = sourcesOf(place).find((source) => isNew(source) && has(source.value));
    if (!next) return place;
    place = next;
  }
}

// The formulas among a place's sources from which it may have made the size.
function ingredientsOf(place, size, vocabulary) {
  const names = vocabulary.namesIn(size);
  const found = sourcesOf(place).flatMap((source) =>
    sizesIn(source.value)
      .filter((part) => vocabulary.namesIn(part).some((name) => names.includes(name)))
      .map((part) => ({ place: source, size: part })),
  );
  // Those that the node passes on unchanged probably belong to another axis.
  const changed = found.filter((step) => !sizesIn(place.value).includes(step.size));
  return changed.length ? changed : found;
}

// Gives steps {size, place}: each size with the place where it first appears.
function explain(start, size, vocabulary) {
  const MOST_STEPS = 24;
  const steps = [];
  const pending = [{ place: start, size }];
  for (const { place, size: sought } of pending) {
    const isVague = (value) => !value.type.dims || value.type.dims.includes(null);
    const origin = follow(place, sought === null ? isVague : (v) => sizesIn(v).includes(sought));
    const isName = vocabulary.known.has(sought);
    const isRepeated = (step) => step.size === sought && (isName || step.place.value === origin.value);
    if (steps.some(isRepeated)) continue;
    if (steps.push({ size: sought, place: origin }) === MOST_STEPS) break;
    if (!isName) ingredientsOf(origin, sought, vocabulary).forEach((step) => pending.push(step));
  }
  return steps;
}
