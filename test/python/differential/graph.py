"""A model in ONNX's text syntax, built at random."""

import random
from dataclasses import dataclass

import onnx.defs

NEWEST = onnx.defs.onnx_opset_version()
NAMES = ("a", "b", "c")


@dataclass(frozen=True)
class Value:
    name: str
    rank: int | None  # None where the generators cannot tell.
    dims: tuple | None = None  # As declared, for an input.


def literal(value):
    if isinstance(value, str):
        return f'"{value}"'
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    return repr(value)


class Graph:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.opset = self.pick(*range(7, NEWEST + 1), 13, 18, 18, 21)
        self.inputs = {}  # name -> (type, dims)
        self.constants = []
        self.nodes = []
        self.outputs = []
        self.concatenations = []  # (operands, the axis on which they may differ)

    def pick(self, *choices):
        return self.random.choice(choices)

    def between(self, low, high):
        return self.random.randint(low, high)

    def chance(self, share=0.5):
        return self.random.random() < share

    def maybe(self, value, share=0.5):
        return value if self.chance(share) else None

    def axis(self, rank):
        return self.between(-rank if self.opset >= 11 else 0, rank - 1)

    def axes(self, rank, count=None):
        chosen = self.random.sample(range(rank), count or self.between(1, rank))
        return [axis - rank if self.opset >= 11 and self.chance() else axis for axis in chosen]

    def dim(self):
        return self.pick(*NAMES) if self.chance(0.7) else self.pick(1, 1, 2, 3, 4, 6)

    def dims(self, rank):
        return [self.dim() for _ in range(rank)]

    def input(self, dims, kind="float"):
        name = f"in{len(self.inputs)}"
        self.inputs[name] = (kind, tuple(dims))
        return Value(name, len(dims), tuple(dims))

    def constant(self, values, kind="int64"):
        name = f"k{len(self.constants)}"
        is_list = isinstance(values, list)
        shape = f"[{len(values)}]" if is_list else ""
        items = ", ".join(map(literal, values if is_list else [values]))
        self.constants.append(f"{kind}{shape} {name} = {{{items}}}")
        return Value(name, int(is_list))

    def node(self, operator, *operands, rank=None, outputs=1, **attributes):
        """Returns the first output. The model returns them all."""
        names = [f"v{len(self.nodes)}_{at}" for at in range(outputs)]
        given = [
            f"{key} = {value if key.endswith(('branch', 'body', 'value')) else literal(value)}"
            for key, value in attributes.items()
            if value is not None
        ]
        arguments = [operand.name if operand else '""' for operand in operands]
        while arguments and arguments[-1] == '""':
            arguments.pop()
        listed = f"<{', '.join(given)}>" if given else ""
        self.nodes.append(f"{', '.join(names)} = {operator}{listed}({', '.join(arguments)})")
        if operator.startswith("Concat"):
            axis = None if attributes.get("new_axis") else attributes["axis"]
            self.concatenations.append((arguments, axis))
        self.outputs += names
        return Value(names[0], rank)

    def since(self, opset, value):
        """An attribute that older operator sets lack."""
        return value if self.opset >= opset else None

    def text(self):
        inputs = ", ".join(
            f"{kind}{'[' + ', '.join(map(str, dims)) + ']' if dims else ''} {name}"
            for name, (kind, dims) in self.inputs.items()
        )
        constants = f"<{', '.join(self.constants)}>" if self.constants else ""
        body = "\n  ".join(self.nodes)
        versions = {"": self.opset, "ai.onnx.ml": 3, "com.microsoft": 1}
        imports = ", ".join(f'"{name}" : {n}' for name, n in versions.items() if name in body)
        return (
            f"<ir_version: 10, opset_import: [{imports}]>\n"
            f"g ({inputs}) => ({', '.join(self.outputs)})\n{constants} {{\n  {body}\n}}"
        )
