// What the items cost. As in `anfer cost`, a branch counts its dearest body, and a loop all trips.

// Sums one measure of operators, under one set of bindings.
class Tally {
  #ofScopes = new Map();
  #ofItems = new Map();

  // `measure` gives a node's polynomials. A null among them is something that cannot be counted.
  constructor(model, bindings, measure) {
    Object.assign(this, { bindings, measure });
    for (const scope of model.scopes) {
      if (scope !== model.entry) this.#ofScopes.set(scope, this.#sum(scope.nodes));
    }
  }

  // Gives {total, isPartial}.
  of(item) {
    if (!this.#ofItems.has(item)) this.#ofItems.set(item, this.#sum(item.nodes));
    return this.#ofItems.get(item);
  }

  #sum(nodes) {
    const sum = { total: new Polynomial(), isPartial: false };
    for (const node of nodes) {
      for (const part of node.kind === "operator" ? this.measure(node) : this.#ofBodies(node)) {
        if (part) sum.total.add(part);
        else sum.isPartial = true;
      }
    }
    return sum;
  }

  #ofBodies(node) {
    // A body that has no sum yet leads back to this node.
    const sums = node.bodies.map((body) => this.#ofScopes.get(body)).filter((sum) => sum);
    if (!sums.length) return [null];
    const totals = sums.map((sum) => sum.total).filter((total) => total.value !== 0n);
    const dearest = totals.length ? totals.reduce((a, b) => a.choose("max", b)) : new Polynomial();
    const trips = this.bindings.polynomial(node.trips);
    const isWhole = sums.length === node.bodies.length && !sums.some((sum) => sum.isPartial);
    const counted = trips ? dearest.times(trips) : dearest;
    return isWhole && (trips || !totals.length) ? [counted] : [counted, null];
  }
}

class Costs {
  #tallies = new Map();
  #bytesOfTypes = new Map();

  constructor(model, bindings) {
    Object.assign(this, { model, bindings });
  }

  // `name` is "work", "bytes" or "parameters". Gives {total, isPartial}.
  of(name, item) {
    if (name === "parameters") return { total: Polynomial.number(parametersOf(item)), isPartial: false };
    if (!this.#tallies.has(name)) {
      const work = (node) => [this.bindings.polynomial(node.work)];
      const bytes = (node) => (node.isArithmetic ? [] : node.outputs.map((v) => this.#bytesOf(v.type)));
      this.#tallies.set(name, new Tally(this.model, this.bindings, name === "work" ? work : bytes));
    }
    return this.#tallies.get(name).of(item);
  }

  #bytesOf(type) {
    if (!this.#bytesOfTypes.has(type)) {
      const dims = type.dims?.map((dim) => this.bindings.polynomial(dim));
      let bytes = null;
      if (dims && type.bits && !dims.includes(null)) {
        const bits = dims.reduce((a, b) => a.times(b), Polynomial.number(BigInt(type.bits)));
        bytes = bits.plus(Polynomial.number(7n)).divided("//", Polynomial.number(8n));
      }
      this.#bytesOfTypes.set(type, bytes);
    }
    return this.#bytesOfTypes.get(type);
  }
}

// A weight that several of the item's nodes use counts once.
function parametersOf(item) {
  if (item.parameters === undefined) {
    const counts = new Map();
    for (const node of item.beneath) {
      for (const value of node.inputs) if (value.parameters) counts.set(value.id, value.parameters);
    }
    item.parameters = [...counts.values()].reduce((sum, count) => sum + BigInt(count), 0n);
  }
  return item.parameters;
}
