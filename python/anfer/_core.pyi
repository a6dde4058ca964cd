"""The extension module. Only the package calls it."""

from collections.abc import Callable, Mapping, Sequence

from anfer._types import Attribute, Operand, Size, Type

version: str

def main(arguments: list[bytes], /) -> int: ...
def parse_type(text: str, type_class: type[Type], /) -> Type: ...
def spell_type(type_: Type, /) -> str: ...

class RuleCall:
    """One application of a custom operator, as its rule sees it."""

    @property
    def inputs(self) -> list[Type | None]:
        """The operands; None for one that is left out before the last."""
    @property
    def attributes(self) -> dict[str, Attribute]:
        """The node's attributes. Of a tensor, only the type is given."""
    @property
    def outputs(self) -> int:
        """How many outputs the node has."""
    @property
    def version(self) -> int:
        """The version of the operator set that the model imports."""
    def require(self, condition: str, /) -> None:
        """Record a condition that no successful run violates."""
    def fresh(self, name: str, at_most: Size = None) -> str:
        """Make a new size that depends on the data."""

class Options:
    def __init__(
        self,
        may_assume: bool,
        strict: bool,
        trust_defaults: bool,
        trust_annotations: bool,
        facts: Sequence[str],
        /,
    ) -> None: ...
    def set_dim(self, name: str, size: int | str, /) -> None: ...
    def set_input(self, name: str, type_: Type | str, /) -> None: ...
    def set_max_contexts(self, most: int, /) -> None: ...
    def set_timeout(self, seconds: float, /) -> None: ...
    def add_signatures(self, text: str, /) -> None: ...
    def add_rule(
        self, name: str, rule: Callable[[RuleCall], object], type_class: type[Type], /
    ) -> None: ...

class Sizes:
    def __init__(self, names: list[str], facts: list[str], integers: list[str], /) -> None: ...
    def arguments(self) -> tuple[list[str], list[str], list[str]]: ...
    def equal(self, a: int | str, b: int | str, /) -> bool: ...
    def divides(self, divisor: int | str, size: int | str, /) -> bool: ...
    def provably(self, condition: str, /) -> bool: ...
    def evaluate(self, size: int | str, values: Mapping[str, int], /) -> int | None: ...
    def holds(self, condition: str, values: Mapping[str, int], /) -> bool | None: ...

class Result:
    def diagnostics(self) -> list[tuple[str, str, str, str, str]]: ...
    def json(self) -> str: ...
    def summary(self) -> str: ...
    def sizes(self) -> Sizes: ...
    def annotated(self) -> bytes: ...
    def save(self, path: bytes, /) -> None: ...

class Limits:
    nesting: int
    nodes: int
    rank: int
    formula: int

class Program:
    @staticmethod
    def load(path: bytes, limits: Limits, /) -> Program: ...
    @staticmethod
    def view(model: bytes, limits: Limits, /) -> Program: ...

class Engine:
    def __init__(self, threads: int, limits: Limits, /) -> None: ...
    def infer(self, program: Program, options: Options, /) -> Result: ...
    def simplify(
        self, program: Program, options: Options, settings: dict[str, object], /
    ) -> bytes: ...
    def infer_operator(
        self,
        name: str,
        inputs: Sequence[Operand],
        attributes: Mapping[str, Attribute] | None,
        outputs: int,
        version: int,
        options: Options | None,
        type_class: type[Type],
        /,
    ) -> list[Type]: ...
