"""NumPy's functions and Python's operators on complex numbers and arrays.

Such a value is a record of two real ones, so gradients and back ends need to know nothing of it.
The parts of a complex argument are strided views of its memory.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from anfer._jit.library import complex_math, creation, layout, products, reductions
from anfer._jit.library import elementwise as ew
from anfer._jit.library.arrays import (
    DType,
    as_array,
    as_operand,
    cast,
    copied,
    dtype_of,
    flat,
    number,
    strong,
)
from anfer._jit.library.complex_math import Pair, filled_like
from anfer._jit.library.guards import is_array, passed_on
from anfer._jit.library.opcodes import Intrinsic
from anfer._jit.library.table import ARRAY_METHODS, FUNCTIONS, Entry, implements
from anfer._jit.library.values import (
    FLOAT,
    Refusal,
    complex_parts,
    emit,
    held,
    is_number,
    is_numeric,
    is_weak,
    unshared,
    wrap,
)
from anfer._jit.markers import COMPLEX, Record

# For the spelling of a function on real numbers, that on complex ones.
SPELLINGS: dict[Any, Callable[..., Any]] = {}


def joined(real: Any, imaginary: Any) -> Any:
    if type(real) is list:
        return list(map(joined, real, imaginary))
    return Record(COMPLEX, (real, imaginary))


def dtype_in(x: Any) -> DType:
    """The dtype of a real or a complex value."""
    pair = complex_parts(x)
    return dtype_of(x) if pair is None else np.result_type(dtype_of(pair[0]), np.complex64)


def _is_complex_dtype(value: Any) -> bool:
    is_class = isinstance(value, type) and issubclass(value, complex | np.complexfloating)
    is_named = type(value) is str and value.startswith("complex")
    return is_class or is_named or (isinstance(value, np.dtype) and value.kind == "c")


def _holds_complex(value: Any) -> bool:
    if type(value) in (tuple, list):
        return any(map(_holds_complex, value))
    return type(value) is Record and value.layout == COMPLEX


def is_concerned(arguments: Sequence[Any], keywords: dict[str, Any]) -> bool:
    """Whether unfolded arguments hold a complex value or name a complex dtype."""
    return any(_holds_complex(x) or _is_complex_dtype(x) for x in (*arguments, *keywords.values()))


def split(value: Any) -> Pair:
    """Give the parts of an unfolded value, which may be real or a nested sequence."""
    if type(value) in (tuple, list):
        pairs = list(map(split, value))
        return [real for real, _ in pairs], [imaginary for _, imaginary in pairs]
    if pair := complex_parts(value):
        return pair
    value = as_operand(value)
    return value, filled_like(value, 0.0)


def _promoted(*operands: Any) -> list[Pair]:
    """Give pairs of one type. Python's numbers stay weakly typed."""
    pairs = [tuple(map(as_operand, split(x))) for x in operands]
    dtype = np.finfo(np.result_type(1j, *(x.dtype for x, _ in pairs if not is_weak(x)))).dtype
    return [
        (number(x, FLOAT), number(y, FLOAT)) if is_weak(x) else (cast(x, dtype), cast(y, dtype))
        for x, y in pairs
    ]


def _result_of(value: Any) -> Any:
    return joined(*value) if type(value) is tuple else value


def _bilinear(times: Callable[..., Any], a: Any, b: Any, *rest: Any, **named: Any) -> Any:
    left, right = _promoted(a, b)

    def product(x: Any, y: Any) -> Any:
        return times(x, y, *rest, **named)

    if not _holds_complex(a):
        return joined(*(product(left[0], part) for part in right))
    if not _holds_complex(b):
        return joined(*(product(part, right[0]) for part in left))
    return joined(*complex_math.multiply(left, right, product))


# By the names of Python's `operator` module.
_OPERATORS: dict[str, Callable[..., Any]] = {
    "add": complex_math.add,
    "sub": complex_math.subtract,
    "mul": complex_math.multiply,
    "truediv": complex_math.divide,
    "pow": complex_math.power,
    "eq": complex_math.equal,
    "ne": complex_math.not_equal,
    "neg": complex_math.negative,
    "pos": complex_math.positive,
    "abs": complex_math.absolute,
}


def operate(name: str, *operands: Any) -> Any:
    if name == "matmul":
        return _bilinear(products.matmul, *operands)
    if name not in _OPERATORS:
        raise TypeError(f"the operator {name} does not take complex numbers here")
    return _result_of(_OPERATORS[name](*_promoted(*operands)))


def call(entry: Entry, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """Call a function of the table with arguments that `is_concerned` holds of."""
    if entry.spell not in SPELLINGS:
        raise Refusal("this function does not take complex numbers in compiled code")
    result = SPELLINGS[entry.spell](*arguments, **keywords)
    pair = None if entry.shares else complex_parts(result)
    return result if pair is None else joined(*unshared(pair))


def attribute(pair: Pair, name: str, of_real: Callable[[Any], Any]) -> Any:
    if name in ("real", "imag"):
        return pair[name == "imag"]
    if name in ("dtype", "itemsize"):
        dtype = dtype_in(joined(*pair))
        return dtype if name == "dtype" else dtype.itemsize
    return of_real(pair[0]) if name in ("shape", "ndim", "size") else joined(*map(of_real, pair))


def _spells(names: str) -> list[Any]:
    """Those of NumPy's functions and of the methods that have these names."""
    functions = [getattr(np, name, None) for name in names.split()]
    entries = [*map(FUNCTIONS.get, functions), *map(ARRAY_METHODS.get, names.split())]
    return [each.spell for each in entries if each is not None]


def _real_dtype(value: Any) -> Any:
    return np.finfo(np.dtype(value)).dtype if _is_complex_dtype(value) else value


def _part_by_part(spell: Any, data: Sequence[int], /, *arguments: Any, **named: Any) -> Any:
    """Apply a function that is linear in the arguments at these positions."""
    given = inspect.signature(spell).bind(*arguments, **named)
    arguments, named = given.args, given.kwargs
    others = [each for at, each in enumerate(arguments) if at not in data]
    if _holds_complex([*others, *named.values()]):
        raise Refusal("this argument cannot be complex in compiled code")
    pairs = [split(x) if at in data else (_real_dtype(x),) * 2 for at, x in enumerate(arguments)]
    options = {name: _real_dtype(each) for name, each in named.items()}
    real = spell(*(x for x, _ in pairs), **options)
    dtype = given.arguments.get("dtype")
    is_real = dtype is not None and not _is_complex_dtype(dtype)
    if is_real and np.dtype(dtype).kind != "b":
        return real
    imaginary = spell(*(y for _, y in pairs), **options)
    if is_real:
        return ew.bitwise_or(real, imaginary)
    if is_numeric(real) and dtype_of(real) == np.float16:
        real, imaginary = (cast(part, np.dtype(np.float32)) for part in (real, imaginary))
    # Only the real part of a converted array could be the array itself.
    is_converted = data[0] == 0 and is_array(arguments[0]) and not complex_parts(arguments[0])
    return joined(copied(as_array(real)) if is_converted else real, imaginary)


def _made_real(spell: Any, /, *arguments: Any, **named: Any) -> Any:
    """Apply a function that looks at no element, and gives real numbers of any dtype."""
    if spell is FUNCTIONS[np.arange].spell and _holds_complex([*arguments, *named.values()]):
        raise Refusal("a range's limits cannot be complex in compiled code")
    dtype = inspect.signature(spell).bind(*arguments, **named).arguments.get("dtype")
    given = [split(x)[0] if _holds_complex(x) else _real_dtype(x) for x in arguments]
    real = spell(*given, **{name: _real_dtype(each) for name, each in named.items()})
    return (
        joined(real, filled_like(real, 0.0)) if dtype is None or _is_complex_dtype(dtype) else real
    )


def _full_like(x: Any, fill_value: Any, dtype: Any = None) -> Any:
    like = as_array(split(x)[0])
    if dtype is None:
        dtype = np.result_type(like.dtype, np.complex64) if _holds_complex(x) else like.dtype
    return _part_by_part(creation.full_like, (1,), like, fill_value, dtype)


def _ufunc(operation: Any, /, *operands: Any, **named: Any) -> Any:
    """NumPy's function never gives Python's numbers."""
    count = 2 if operation is complex_math.isclose else len(operands)
    pairs = _promoted(*operands[:count])
    if all(is_weak(x) for x, _ in pairs):
        pairs[0] = strong(pairs[0][0]), strong(pairs[0][1])
    return _result_of(operation(*pairs, *operands[count:], **named))


def _converted_to(dtype: DType, x: Any = 0, /) -> Any:
    if is_array(x) and not is_number(split(x)[0]) and dtype_in(x) == dtype:
        return passed_on(x)
    return _part_by_part(creation.array, (0,), x, dtype)


def _variance(x: Any, *rest: Any, **named: Any) -> Any:
    return ew.add(*(reductions.var(part, *rest, **named) for part in split(x)))


@implements(np.imag, shares=True)
def imaginary_part(x: Any) -> Any:
    if is_weak(x):
        return 0.0 if dtype_of(x).kind == "f" else 0
    zeros = split(x)[1]
    return zeros if is_number(zeros) else layout.read_only(wrap(held(zeros)))


@implements(np.conjugate, arity=1)
def _real_conjugate(x: Any) -> Any:
    x = as_array(x)
    return cast(x, np.dtype(np.int8)) if x.dtype.kind == "b" else copied(x)


def _enter() -> None:
    def enter(names: str, spelling: Callable[..., Any]) -> None:
        SPELLINGS.update(dict.fromkeys(_spells(names), spelling))

    implements(np.real, shares=True)(lambda x: as_operand(x))
    implements(np.angle)(lambda z: ew.arctan2(0, z))
    implements(np.iscomplexobj)(lambda x: False)
    implements(np.isrealobj)(lambda x: True)
    enter("iscomplexobj", lambda x: True)
    enter("isrealobj", lambda x: False)
    enter("real", lambda x: as_operand(split(x)[0]))
    enter("imag", lambda x: as_operand(split(x)[1]))

    names = """add subtract multiply divide power negative positive conjugate reciprocal absolute
    angle exp log sqrt sin cos sinh cosh equal not_equal isnan isinf isfinite isclose"""
    for name in names.split():
        enter(name, functools.partial(_ufunc, getattr(complex_math, name)))
    for name in ("conj", "conjugate"):
        # The method gives a real array itself, and leaves one of Python's numbers that.
        itself = implements(method=name, shares=True)(lambda x: x)
        SPELLINGS[itself] = lambda x: joined(*complex_math.conjugate(split(x)))
    enter("square", lambda x: _ufunc(complex_math.multiply, x, x))
    enter(
        "allclose",
        lambda *given, **named: emit(
            Intrinsic.Item, reductions.all_of(_ufunc(complex_math.isclose, *given, **named))
        ),
    )

    linear = {
        (0,): """reshape transpose flatten swapaxes moveaxis expand_dims squeeze atleast_1d
        atleast_2d broadcast_to concatenate stack vstack hstack column_stack flip flipud fliplr roll
        tile repeat take take_along_axis diff delete sum mean cumsum trace diag diagonal triu tril
        copy astype split array_split round""",
        (0, 1): "append linspace",
        (1,): "full",
        (1, 2): "where",
    }
    for data, names in linear.items():
        for spell in _spells(names) + [creation.array, creation.asarray] * (data == (0,)):
            SPELLINGS[spell] = functools.partial(_part_by_part, spell, data)
    for spell in _spells("zeros ones eye identity tri arange zeros_like ones_like"):
        SPELLINGS[spell] = functools.partial(_made_real, spell)
    for spell in _spells("matmul dot outer inner tensordot kron"):
        SPELLINGS[spell] = functools.partial(_bilinear, spell)
    for spell in _spells("shape ndim size"):
        SPELLINGS[spell] = functools.partial(lambda f, x, *rest: f(split(x)[0], *rest), spell)
    for spell in _spells("dtype issubdtype finfo"):
        SPELLINGS[spell] = spell
    enter("full_like", _full_like)
    # The parts cannot tell whether the array has gaps, and so whether NumPy would give a copy.
    enter("ravel", lambda x: joined(*(layout.read_only(flat(as_array(part))) for part in split(x))))
    enter("var", _variance)
    enter("std", lambda *given, **named: ew.sqrt(_variance(*given, **named)))
    enter(
        "vdot",
        lambda a, b: _bilinear(FUNCTIONS[np.vdot].spell, _ufunc(complex_math.conjugate, a), b),
    )
    SPELLINGS[reductions.norm] = lambda x, *rest, **named: reductions.norm(
        _ufunc(complex_math.absolute, x), *rest, **named
    )
    for kind in (np.complex64, np.complex128):
        convert = functools.partial(_converted_to, np.dtype(kind))
        SPELLINGS[implements(kind, passes_on=1)(convert)] = convert


_enter()
