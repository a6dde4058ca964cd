"""Code in which it is easy to be wrong. A result may be vague, but must hold in real runs."""

import collections
import copy
import dataclasses
import heapq
import itertools
import math
import operator

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from real_runs import Calls, analyze, check
from torch import nn

import anfer
from anfer._partial.writer import Writer

MATRIX = "float32[a, b]"
CASES = []


def case(function):
    CASES.append(function)
    return function


@dataclasses.dataclass
class Record:
    a: int
    b: list = dataclasses.field(default_factory=list)


class Holder:
    def __init__(self, x):
        self.x = x

    @property
    def small(self):
        if self.x.shape[0] > 2:
            raise AttributeError
        return 1


# In-place changes of a tensor that several values may stand for.


@case
def perhaps_a_copy(x):
    t = x.T
    y = t.contiguous()
    y.unsqueeze_(0)
    return t, y


@case
def surely_a_copy(x):
    y = x.to(torch.float32, copy=True)
    y.unsqueeze_(0)
    return x, y


@case
def wrapped_as_parameter(x):
    y = nn.Parameter(x, requires_grad=False)
    y.unsqueeze_(0)
    return x, y


@case
def dropout_that_may_be_off(x):
    y = F.dropout(x, x.shape[0] * 0.0)
    y.unsqueeze_(0)
    return x, y


@case
def broadcast_to_its_own_shape(x):
    y = torch.broadcast_tensors(x, x)[0]
    y.unsqueeze_(0)
    return x, y


@case
def one_of_two_tensors(x):
    y = x + 1
    z = x + 2
    u = y if x.shape[0] > 2 else z
    y.t_()
    return u


@case
def one_tensor_on_one_side(x):
    if x.shape[0] > 2:
        y = x + 1
        z = y
    else:
        y = x + 1
        z = x + 2
    y.t_()
    return z


@case
def carried_through_a_loop(x):
    y0 = x + 1
    u = y0
    for _ in range(x.shape[0] - 1):
        u = u + 1
    y0.t_()
    return u


@case
def a_row_read_twice(x):
    rows = x[None].expand(x.shape[0], -1, -1).unbind()
    rows[0].unsqueeze_(0)
    return rows[0]


@case
def transposed_on_one_side(x):
    if x.shape[0] > 2:
        x.t_()
    return x


@case
def transposed_before_a_branch(x):
    y = x + 1
    y.t_()
    if x.shape[0] > 2:
        y = x
    return y


@case
def written_as_complex(x):
    c = torch.ones(2)
    torch.view_as_complex(c).mul_(3)
    return torch.zeros(int(c[0]))


@case
def running_statistics(x):
    m = torch.zeros(1)
    F.batch_norm(torch.full((2, 1), 50.0), m, torch.ones(1), training=True)
    return torch.zeros(int(m))


# Containers that CPython changes or looks into.


@case
def numpy_view(x):
    a = np.array([1, 2])
    v = a[:1]
    if x.shape[0] > 2:
        v[0] = 5
    return torch.zeros(int(a[0]))


@case
def numpy_output(x):
    a = np.array([1, 2])
    if x.shape[0] > 2:
        np.add(a, 1, a)
    return torch.zeros(int(a[0]))


@case
def deleted_by_operator(x):
    a = [1, 3]
    if x.shape[0] > 2:
        operator.delitem(a, 0)
    return torch.zeros(a)


@case
def extended_by_operator(x):
    a = [1, 3]
    if x.shape[0] > 2:
        operator.iconcat(a, [2])
    return torch.zeros(a)


@case
def method_caller(x):
    a = [1, 3]
    if x.shape[0] > 2:
        operator.methodcaller("append", 2)(a)
    return torch.zeros(a)


@case
def counter_update(x):
    c = collections.Counter()
    if x.shape[0] > 2:
        c.update([1, 1])
    return torch.zeros(c[1])


@case
def symmetric_difference(x):
    c = {1}
    if x.shape[0] > 2:
        c.symmetric_difference_update({2})
    return torch.zeros(len(c))


@case
def view_of_keys(x):
    c = {}
    k = c.keys()
    if x.shape[0] > 2:
        c[1] = 2
    return torch.zeros(len(k))


@case
def method_bound_early(x):
    c = {}
    get = c.get
    if x.shape[0] > 2:
        c[1] = 2
    return torch.zeros(get(1, 5))


@case
def chained_lists(x):
    c = [[1], [2]]
    if x.shape[0] > 2:
        c[0].append(3)
    return torch.zeros(list(itertools.chain.from_iterable(c)))


@case
def compared_lists(x):
    c = {"a": [1]}
    if x.shape[0] > 2:
        c["a"].append(3)
    return torch.zeros(int(c == {"a": [1]}))


@case
def counted_lists(x):
    c = [[1]]
    if x.shape[0] > 2:
        c[0].append(3)
    return torch.zeros(c.count([1]))


@case
def changed_by_a_later_operand(x):
    c = [1]

    def f():
        if x.shape[0] > 2:
            c.append(2)
        return 0

    return torch.zeros(c[f() - 1])


@case
def attribute_read_by_vars(x):
    o = Holder(x)
    if x.shape[0] > 2:
        o.b = 2
    o.b = 3
    return torch.zeros(vars(o)["b"])


@case
def attribute_set_by_vars(x):
    o = Holder(x)
    if x.shape[0] > 2:
        o.b = 2
    vars(o)["c"] = 3
    return torch.zeros(o.c)


@case
def record_as_dictionary(x):
    d = Record(1)
    if x.shape[0] > 2:
        d.b.append(2)
    return torch.zeros(dataclasses.asdict(d)["b"] + [1])


@case
def record_as_tuple(x):
    return dataclasses.astuple(Record(x))[0]


@case
def copied_twice(x):
    a = [1]
    c = copy.deepcopy([a, a])
    c[0].append(2)
    return torch.zeros(c[1])


@case
def called_by_unknown_code(x):
    items = [1]
    heapq.nsmallest(1, [1, 2], key=lambda v: items.append(2) or 1)
    return torch.zeros(items)


# Iterators, and lists whose length is a formula.


@case
def grown_after_iter(x):
    c = [1]
    it = iter(c)
    if x.shape[0] > 2:
        c.append(2)
    return torch.zeros(list(it))


@case
def changed_on_one_side_after_iter(x):
    c = [1, 2]
    it = iter(c)
    if x.shape[0] > 2:
        c[0] = 5
        return torch.zeros(next(it))
    return torch.zeros(next(it))


@case
def changed_after_reversed(x):
    items = [1, 2]
    r = reversed(items)
    items[0] = 5
    return torch.zeros(list(r))


@case
def zip_used_twice(x):
    it = zip(x, x, strict=True)
    n = 0
    for _ in it:
        n = 1
    for _ in it:
        n = 2
    return torch.zeros(n)


@case
def generator_used_twice(x):
    it = (r for r in x)
    n = 0
    for _ in it:
        n = 1
    for _ in it:
        n = 2
    return torch.zeros(n)


@case
def generator_used_in_part(x):
    items = [0] if x.shape[0] > 2 else [0, 3]
    return next(x[:, i] for i in items)


@case
def range_extended(x):
    a = list(range(x.shape[0]))
    b = a
    a += [1]
    return torch.zeros(len(b))


@case
def row_assigned(x):
    a = [2 * r for r in x]
    a[0] = x
    return a[0]


@case
def rows_given_to_unknown_code(x):
    a = [2 * r for r in x]
    heapq.heappop(a) if x.shape[0] == 1 else None
    return torch.zeros(len(a))


@case
def rows_reversed(x):
    o = [2 * r for r in x]
    return torch.stack(o[::-1])


# Exceptions that are caught.


@case
def division_by_zero(x):
    try:
        _ = 4 / (x.shape[0] - 1)
        return x[0]
    except ZeroDivisionError:
        return x


@case
def unknown_keyword(x):
    try:
        return F.relu(x, foo=1)[0]
    except TypeError:
        return x


@case
def variable_restored(x):
    n = 1
    try:
        n = 2
        x[3]
        n = 1
    except IndexError:
        pass
    return torch.zeros(n)


@case
def key_restored(x):
    d = {"a": 1}
    try:
        del d["a"]
        x[3]
        d["a"] = 1
    except IndexError:
        pass
    return torch.zeros(len(d))


@case
def property_that_may_be_missing(x):
    return torch.zeros(getattr(Holder(x), "small", 5))


@case
def arguments_of_an_exception(x):
    try:
        if x.shape[0] > 2:
            raise ValueError(3)
    except ValueError as e:
        return torch.zeros(e.args[0])
    return torch.zeros(1)


@case
def message_of_a_failure(x):
    try:
        return x.view(2, -1)
    except RuntimeError as e:
        if "invalid" in str(e):
            return x
        raise


@case
def message_of_a_certain_failure(x):
    try:
        return torch.zeros(3).view(2, -1)
    except RuntimeError as e:
        if "is invalid for" in str(e):
            return x
        raise


@case
def class_of_an_exception(x):
    try:
        if x.shape[0] > 2:
            raise KeyError
        if x.shape[1] > 2:
            raise IndexError
    except LookupError as e:
        return torch.zeros(1 if isinstance(e, KeyError) else 2)
    return torch.zeros(1)


@case
def return_in_finally(x):
    try:
        assert x.shape[0] > 2
    finally:
        return x  # noqa: B012


# Modes.


@case
def inference_mode(x):
    with torch.inference_mode():
        return torch.zeros(int(torch.is_grad_enabled()))


# What holds in a loop or a branch, and not after it.


@case
def loop_that_may_not_run(x):
    y = x[1:] if x.shape[0] > 2 else x
    for _ in range(x.shape[0] - 1):
        y = x[1:] if x.shape[0] > 2 else x
    for _ in range(x.shape[0]):
        y = x[1:] if x.shape[0] > 2 else x
    return y


@case
def rows_of_an_unknown_count(x):
    return torch.stack([2 * row for row in x[x[:, 0] > -9]])


@case
def list_grown_by_a_loop_on_one_side(x):
    items = [x]
    for _ in range(x.shape[0] - 2):
        items.append(x)
    return torch.zeros(len(items))


@case
def list_grown_in_nested_branches(x):
    items = [1]
    if x.shape[0] > 2:
        if x.shape[1] > 2:
            items.append(2)
    else:
        items.append(3)
    return torch.zeros(len(items))


@case
def list_with_two_names_from_a_loop(x):
    for _ in range(x.shape[0]):
        first = second = [x]
    first.append(x)
    return torch.zeros(len(second))


@case
def list_that_a_loop_may_replace(x):
    first = second = [x]
    for at in range(x.shape[0]):
        if at:
            first = [x]
    first.append(x)
    return torch.zeros(len(second))


@case
def list_chosen_by_a_size(x):
    lists = [[], []]
    lists[x.shape[0] % 2].append(1)
    return torch.zeros(len(lists[0]))


@case
def list_or_unknown(x):
    items = [1]
    either = items if x.shape[0] > 2 else heapq.nsmallest(1, [1])
    either.append(2)
    return torch.zeros(len(items))


@case
def rows_forgotten_on_one_side(x):
    rows = list(x.unbind())
    if x.shape[1] > 2:
        rows[0] = x[0]
    return rows[-1]


def holds(module):
    return check(module, MATRIX, exact=None, foresees=False, warns=None)


@pytest.mark.parametrize("function", CASES, ids=lambda each: each.__name__)
def test_python(function):
    holds(Calls(function))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[[[0, 0]] * 40],
        lambda x: x[torch.tensor(0, dtype=torch.int8)],
        lambda x: x[torch.tensor([5, 6]), :0],
        lambda x: x.view(x.shape[1] - 2, x.shape[1]),
        lambda x: x.reshape(x.shape[0] if x.shape[0] > 2 else -1, x.shape[1]),
        lambda x: x.unflatten(0, (x.shape[0] if x.shape[0] > 2 else -1, 1)),
        lambda x: (x.to(complex), x.sum(dtype=float), torch.linspace(0, 1j, x.shape[0])),
        lambda x: (x[:0].median(), x.max(dim=torch.tensor(0)), x.topk(torch.tensor(1))),
        lambda x: torch.normal(x, x[0].double().abs()),
        lambda x: torch.addmm(x[0, 0], mat2=x.T, mat1=x),
        lambda x: x.sub(1, x[None].double()),
        lambda x: F.batch_norm(x[:0], torch.zeros(3), torch.zeros(3)),
        lambda x: (F.adaptive_avg_pool2d(x, 1), F.adaptive_avg_pool2d(x[None, None, None], 1)),
        lambda x: torch.stft(x.repeat(1, 4), 4, window=torch.ones(4).double(), return_complex=True),
        lambda x: (torch.Tensor(x.shape * 2), torch.Tensor(x.double())),
        lambda x: (torch.tensor(np.sqrt(4.0)), torch.tensor([np.int32(2)])),
        lambda x: x.long() * np.floor(x.shape[0]),
        lambda x: torch.zeros(int(isinstance(nn.Parameter(x), nn.Parameter))),
        lambda x: (x.clone().resize_as_(x[0]), x.clone().set_(x[0])),
        lambda x: torch.linalg.solve_triangular(torch.eye(3)[None], x, upper=False),
        lambda x: torch.linalg.solve_triangular(torch.eye(3), x[None], upper=True, left=False),
        lambda x: torch.stack(tuple(2 * row for row in x)),
        lambda x: torch.tensor(list(range(x.shape[0]))[::-1]),
        lambda x: [
            torch.zeros(len(range(x.shape[0])[each]))
            for each in np.s_[1::2, -2::-1, :-5:-2, 5:1:-1]
        ],
    ],
    ids=lambda each: each.__code__.co_firstlineno,
)
@pytest.mark.filterwarnings("ignore")
def test_rare_calls_are_exact(function):
    check(Calls(function), MATRIX, foresees=False)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.zeros(pow(x.shape[0], 2, 3)),
        lambda x: torch.zeros(x.shape[0] * np.uint8(2), int(x.shape[0] * np.float32(0.7) * 10)),
        lambda x: torch.tensor(np.sqrt(x.shape[0])),
        lambda x: x.long() * np.prod(x.shape, dtype=float),
        lambda x: x[0, 0].cdouble() * x.half(),
        lambda x: torch.cat([x[:0, 0], x[0, 1:]], 1),
        lambda x: torch.zeros(
            int(F.embedding(torch.tensor(0), torch.full((1, 1), 5.0), max_norm=1.5))
        ),
        lambda x: torch.zeros(len({x, x.contiguous()})),
    ],
    ids=lambda each: each.__code__.co_firstlineno,
)
@pytest.mark.filterwarnings("ignore")
def test_rare_calls_hold(function):
    holds(Calls(function))


def test_a_root_is_not_taken_for_the_inferred_size():
    side = Calls(lambda x: x.view(x.shape[0], int(math.sqrt(x.shape[1])), int(x.shape[1] ** 0.5)))
    report = check(side, MATRIX, exact=False, foresees=False)
    assert report.outputs["result"].shape[0] == "a"


def not_followed(change):
    class Local:
        pass

    change()


def set_data(x):
    x.data = x[0]


class Opaque(nn.Module):
    def forward(self, holder=None):
        class Local:
            pass

        self.table["size"] = 3
        if holder is not None:
            holder.x = 3


class Parent(nn.Module):
    def __init__(self, gives_holder):
        super().__init__()
        self.part, self.holder, self.gives_holder = Opaque(), Holder(1), gives_holder
        self.table = self.part.table = {"size": 1}

    def forward(self, x):
        self.part(self.holder if self.gives_holder else None)
        return torch.zeros(self.holder.x if self.gives_holder else self.table["size"])


class Sized(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.size, self.sizes = size, [1]

    def extra_repr(self):
        return str(self.size)

    def forward(self, x):
        return torch.zeros(len(str([self])) if x is None else len(self.sizes))


def second_grows(x, first, second):
    heapq.heappush(second.sizes, 1)
    return first(x), second(x)


def one_list_twice(x):
    items = [x]
    return items, items


def first_grows(x, layer):
    first, second = layer(x)
    first.append(x)
    return torch.cat(second)


def changed_by_a_layer(x, layer):
    items = [1]
    layer(lambda: items.append(2))
    return torch.zeros(items)


def packed(x, layer):
    given = nn.utils.rnn.pack_padded_sequence(torch.zeros(4, 2, 3), [3, 2])
    return nn.utils.rnn.pad_packed_sequence(layer(given)[0])


def with_other_weights(x, layer):
    return torch.func.functional_call(
        layer, {"weight": torch.zeros(5, 3), "bias": torch.zeros(5)}, torch.zeros(3)
    )


def attribute_added_in_a_handler(x, layer):
    if x.shape[0] > 2:
        try:
            layer.extra = x[:, 2]
        except IndexError:
            layer.extra = x
    return layer.layers[0](x)


def after(x, layer):
    layer(x)
    return x


@pytest.mark.parametrize(
    "module",
    [
        Calls(after, Calls(lambda x: x.contiguous().t_())),
        Calls(after, Calls(set_data)),
        Calls(changed_by_a_layer, Calls(not_followed)),
        Calls(attribute_added_in_a_handler, Calls(None, nn.ReLU())),
        Parent(gives_holder=False),
        Parent(gives_holder=True),
        Calls(lambda x, a, b: (a(None), b(None)), Sized(1), Sized(22)),
        Calls(second_grows, Sized(1), Sized(1)),
        Calls(first_grows, Calls(one_list_twice)),
        Calls(
            lambda x, a: (a(0.0), a(-0.0)),
            Calls(lambda v: torch.zeros(int(math.copysign(1, v)) + 1)),
        ),
        Calls(packed, nn.LSTM(3, 2)),
        Calls(with_other_weights, nn.Linear(3, 2)),
    ],
)
def test_layers(module):
    holds(module)


def test_a_malformed_program_is_a_warning(monkeypatch):
    original = Writer.program

    def once(*_):
        monkeypatch.setattr(Writer, "program", original)
        raise anfer.Error(anfer.Diagnostic("error", "malformed-ir", "", "", ""))

    monkeypatch.setattr(Writer, "program", once)
    report = analyze(nn.Sequential(nn.ReLU()), MATRIX)
    assert ["anfer fails" in each.message for each in report.diagnostics] == [True]
    assert report.outputs["result"].dtype is report["0"].dtype is None


def test_a_fault_of_the_evaluator_is_a_warning(monkeypatch):
    monkeypatch.setattr("anfer._partial.protocols.subscript", None)
    report = analyze(Calls(lambda x: x[0]), MATRIX)
    assert ["anfer fails" in each.message for each in report.diagnostics] == [True]
    assert report.outputs["result"].dtype is None
