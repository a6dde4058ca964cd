// Formulas and conditions under the numbers that the reader has typed. A formula is a BigInt, the
// text that anfer's reports would print, or null if it is unknown.

const IDENTIFIER = /^[A-Za-z_\u0080-\uffff][\w\u0080-\uffff]*$/;

// Thrown for a formula that has no value, as after a division by zero.
class Undefined extends Error {}

// Equal structures get equal numbers. As keys, these stay short however deep the structures nest.
const structureNumbers = new Map();
function numberOf(structure) {
  const text = JSON.stringify(structure);
  if (!structureNumbers.has(text)) structureNumbers.set(text, structureNumbers.size);
  return structureNumbers.get(text);
}

function floorDivide(a, b) {
  if (b === 0n) throw new Undefined();
  return a / b - (a % b !== 0n && a < 0n !== b < 0n ? 1n : 0n);
}

// A sum of products of atoms. An atom is a name, or an operation that cannot be worked out.
class Polynomial {
  static MOST_PRODUCTS = 256;

  terms = new Map(); // {factor, atoms}, by the atoms' keys.

  static number(value) {
    return new Polynomial().addTerm(value, []);
  }

  static atom(atom) {
    return new Polynomial().addTerm(1n, [atom]);
  }

  static operation(name, operands, text) {
    const key = `#${numberOf([name, ...operands.map((each) => each.key)])}`;
    return Polynomial.atom({ key, text });
  }

  addTerm(factor, atoms) {
    const key = atoms.map((atom) => atom.key).join("\n");
    const sum = (this.terms.get(key)?.factor ?? 0n) + factor;
    if (sum === 0n) this.terms.delete(key);
    else this.terms.set(key, { factor: sum, atoms });
    return this;
  }

  // Changes this polynomial, unlike the other operations.
  add(other, times = 1n) {
    for (const { factor, atoms } of other.terms.values()) this.addTerm(factor * times, atoms);
    return this;
  }

  plus(other, times = 1n) {
    return new Polynomial().add(this).add(other, times);
  }

  times(other) {
    if (this.terms.size * other.terms.size > Polynomial.MOST_PRODUCTS) {
      return Polynomial.operation("*", [this, other], `${this.operand}*${other.operand}`);
    }
    const product = new Polynomial();
    for (const a of this.terms.values()) {
      for (const b of other.terms.values()) {
        const atoms = [...a.atoms, ...b.atoms].sort((x, y) => (x.key < y.key ? -1 : 1));
        product.addTerm(a.factor * b.factor, atoms);
      }
    }
    return product;
  }

  // The quotient or the remainder, for "//" or "%".
  divided(sign, other) {
    const divisor = other.value;
    const terms = [...this.terms.values()];
    if (divisor === 0n) throw new Undefined();
    if (divisor === null || terms.some((t) => t.atoms.length > 0 && t.factor % divisor !== 0n)) {
      return Polynomial.operation(sign, [this, other], `(${this.operand} ${sign} ${other.operand})`);
    }
    const quotient = new Polynomial();
    for (const { factor, atoms } of terms) quotient.addTerm(floorDivide(factor, divisor), atoms);
    return sign === "//" ? quotient : this.plus(quotient, -divisor);
  }

  // For "min", "max" and "broadcast".
  choose(name, other) {
    const difference = [...this.plus(other, -1n).terms.values()];
    if (!difference.length) return this;
    if (name !== "broadcast") {
      // Sizes are never negative, so terms of one sign decide it.
      const isLess = difference[0].factor < 0n;
      const agrees = ({ factor, atoms }) => factor < 0n === isLess && atoms.every((atom) => atom.isSize);
      if (difference.every(agrees)) return isLess === (name === "min") ? this : other;
    } else if (this.value === 1n || other.value === 1n) {
      return this.value === 1n ? other : this;
    } else if (this.value !== null && other.value !== null) {
      throw new Undefined();
    }
    return Polynomial.operation(name, [this, other], `${name}(${this}, ${other})`);
  }

  // Null unless it is a number.
  get value() {
    if (this.terms.size === 0) return 0n;
    return this.terms.size === 1 ? (this.terms.get("")?.factor ?? null) : null;
  }

  get key() {
    return [...this.terms].map(([key, { factor }]) => `${factor} ${key}`).sort();
  }

  get operand() {
    const [first] = this.terms.values();
    const isAtom = this.terms.size === 1 && first.factor === 1n && first.atoms.length === 1;
    if (isAtom) return first.atoms[0].text;
    return this.value !== null && this.value >= 0n ? `${this}` : `(${this})`;
  }

  toString() {
    return this.summands.join("");
  }

  // The text of each term, with its sign.
  get summands() {
    const terms = [...this.terms.values()].sort((a, b) => b.atoms.length - a.atoms.length);
    if (terms.length === 0) return ["0"];
    if (terms.length === 1 && terms[0].factor === 1n && terms[0].atoms.length === 1) {
      return [terms[0].atoms[0].text.replace(/^\((.* (\/\/|%) .*)\)$/, "$1")];
    }
    return terms.map(({ factor, atoms }, at) => {
      const size = factor < 0n ? -factor : factor;
      const factors = atoms.map((atom) => atom.text);
      if (size !== 1n || atoms.length === 0) factors.unshift(size);
      return (factor < 0n ? (at ? " - " : "-") : at ? " + " : "") + factors.join("*");
    });
  }
}

// Reads a formula or a condition into nested arrays: [operator, ...operands].
class FormulaParser {
  static LEVELS = [["or"], ["and"], ["==", "!=", "<=", ">=", "<", ">"], ["+", "-"], ["*", "//", "%"]];

  constructor(text, known) {
    Object.assign(this, { text, known, at: 0, names: new Set() });
  }

  whole() {
    if (this.known.has(this.text)) return this.name(this.text);
    const tree = this.level(0);
    if (this.at < this.text.length) throw new SyntaxError(this.text);
    return tree;
  }

  name(name) {
    this.names.add(name);
    return ["name", name];
  }

  take(token) {
    while (this.text[this.at] === " ") ++this.at;
    if (!this.text.startsWith(token, this.at)) return false;
    if (/\w/.test(token) && IDENTIFIER.test("_" + (this.text[this.at + token.length] ?? " "))) {
      return false;
    }
    this.at += token.length;
    return true;
  }

  expect(token) {
    if (!this.take(token)) throw new SyntaxError(this.text);
  }

  level(depth) {
    const signs = FormulaParser.LEVELS[depth];
    if (!signs) return this.primary();
    const isComparison = signs[0] === "==";
    if (isComparison && this.take("not")) return ["not", this.level(depth)];
    let tree = this.level(depth + 1);
    let previous = null;
    for (let sign; (sign = signs.find((each) => this.take(each))); ) {
      const right = this.level(depth + 1);
      tree = previous ? ["and", tree, [sign, previous, right]] : [sign, tree, right];
      if (isComparison) previous = right;
    }
    return tree;
  }

  primary() {
    if (this.take("-")) return ["-", ["number", 0n], this.primary()];
    if (this.take("(")) return this.parenthesised();
    const word = /[\w\u0080-\uffff]*/y;
    word.lastIndex = this.at;
    const [text] = word.exec(this.text);
    this.at += text.length;
    if (/^\d+$/.test(text)) return ["number", BigInt(text)];
    if (text === "True" || text === "False") return ["truth", text === "True"];
    if (!text) throw new SyntaxError(this.text);
    if (!this.take("(")) return this.name(text);
    let tree = this.level(0);
    while (this.take(",")) tree = [text, tree, this.level(0)];
    this.expect(")");
    return tree;
  }

  // A name that is no identifier stands in parentheses, and may hold some of its own.
  parenthesised() {
    for (const name of this.known) {
      if (!this.text.startsWith(name + ")", this.at)) continue;
      this.at += name.length + 1;
      return this.name(name);
    }
    const tree = this.level(0);
    this.expect(")");
    return tree;
  }
}

// The names of one program, and its formulas once they are read.
class Vocabulary {
  #parsed = new Map();

  constructor(sizes, integers) {
    this.sizes = new Set(sizes);
    this.known = new Set([...sizes, ...integers].sort((a, b) => a.length - b.length));
  }

  // The tree is null for a text that cannot be read, which is then only shown.
  read(text) {
    if (!this.#parsed.has(text)) {
      const parser = new FormulaParser(text, this.known);
      let tree = null;
      try {
        tree = parser.whole();
      } catch (error) {
        if (!(error instanceof SyntaxError)) throw error;
      }
      this.#parsed.set(text, { tree, names: [...parser.names] });
    }
    return this.#parsed.get(text);
  }

  namesIn(formula) {
    return typeof formula === "string" ? this.read(formula).names : [];
  }
}

// Numbers for some of the names. It never changes, so it can remember its answers.
class Bindings {
  #polynomials = new Map();

  constructor(vocabulary, numbers) {
    Object.assign(this, { vocabulary, numbers });
  }

  // Null if it is unknown or undefined.
  polynomial(formula) {
    if (typeof formula !== "string") return formula === null ? null : Polynomial.number(formula);
    if (!this.#polynomials.has(formula)) {
      const { tree } = this.vocabulary.read(formula);
      this.#polynomials.set(formula, tree && this.#unlessUndefined(() => this.#evaluate(tree)));
    }
    return this.#polynomials.get(formula);
  }

  show(formula) {
    if (!this.vocabulary.namesIn(formula).some((name) => this.numbers.has(name))) {
      return `${formula ?? "?"}`;
    }
    return this.vocabulary.read(formula).tree ? `${this.polynomial(formula) ?? "undefined"}` : formula;
  }

  // True, false, or null if the numbers do not decide it. With `isNonEmpty`, no size that lacks a
  // number is 0.
  holds(condition, isNonEmpty = false) {
    const { tree } = this.vocabulary.read(condition);
    return tree && this.#truth(tree, isNonEmpty);
  }

  #unlessUndefined(compute) {
    try {
      return compute();
    } catch (error) {
      if (error instanceof Undefined) return null;
      throw error;
    }
  }

  #evaluate([sign, first, second]) {
    if (sign === "number") return Polynomial.number(first);
    if (sign === "name") {
      if (this.numbers.has(first)) return Polynomial.number(this.numbers.get(first));
      const text = IDENTIFIER.test(first) ? first : `(${first})`;
      return Polynomial.atom({ key: " " + first, text, isSize: this.vocabulary.sizes.has(first) });
    }
    const [a, b] = [this.#evaluate(first), this.#evaluate(second)];
    if (sign === "+" || sign === "-") return a.plus(b, sign === "+" ? 1n : -1n);
    if (sign === "*") return a.times(b);
    return sign === "//" || sign === "%" ? a.divided(sign, b) : a.choose(sign, b);
  }

  #truth([sign, first, second], isNonEmpty) {
    if (sign === "truth") return first;
    if (sign === "not") {
      const inner = this.#truth(first, isNonEmpty);
      return inner === null ? null : !inner;
    }
    if (sign === "and" || sign === "or") {
      const sides = [first, second].map((side) => this.#truth(side, isNonEmpty));
      const deciding = sign === "or";
      return sides.includes(deciding) ? deciding : sides.includes(null) ? null : !deciding;
    }
    const difference = this.#unlessUndefined(() => this.#evaluate(["-", first, second]));
    if (!difference) return null;
    const value = difference.value;
    if (value !== null) {
      if (value === 0n) return sign !== "!=" && sign.endsWith("=");
      return sign === "!=" || sign[0] === (value < 0n ? "<" : ">");
    }
    const [term, ...others] = difference.terms.values();
    const isNonZero = isNonEmpty && !others.length && term.atoms.every((atom) => atom.isSize);
    return isNonZero && (sign === "==" || sign === "!=") ? sign === "!=" : null;
  }
}
