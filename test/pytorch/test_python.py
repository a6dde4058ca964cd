"""The Python that models are written in, against CPython's own runs."""

import collections
import contextlib
import copy
import dataclasses
import enum
import functools
import itertools
import math
import operator
import random
import sys
from typing import NamedTuple

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from real_runs import Calls, analyze, check, is_exact, run
from torch import nn
from torch.utils.checkpoint import checkpoint

MATRIX = "float32[a, b]"
EXACT, VAGUE = [], []


def exact(function):
    EXACT.append(function)
    return function


def vague(function):
    VAGUE.append(function)
    return function


def doubled(function):
    @functools.wraps(function)
    def wrapper(*arguments, times=2, **keywords):
        return function(*arguments, **keywords).repeat(times, 1)

    return wrapper


class Base:
    scale = 2

    def __init__(self, rows):
        self.__rows = rows

    @property
    def rows(self):
        return self.__rows

    @rows.setter
    def rows(self, value):
        self.__rows = value + 1

    def make(self, x):
        return x.new_zeros(self.rows, self.scale)

    @classmethod
    def of(cls, x):
        return cls(x.shape[0])


class Derived(Base):
    scale = 3

    def __getattr__(self, name):
        return len(name)

    def __add__(self, other):
        return self.rows + other

    @doubled
    def make(self, x):
        return super().make(x).T

    @functools.cached_property
    def twice(self):
        return 2 * self.rows


@exact
def classes(x):
    made = Derived.of(x)
    made.rows += x.shape[1]
    assert isinstance(made, Base) and isinstance(x, torch.Tensor) and isinstance(x.shape[0], int)
    return made.make(x, times=3), x.new_zeros(
        made.four, made + 1, made.twice, getattr(x, "absent", 5)
    )


@dataclasses.dataclass
class Output:
    first: torch.Tensor
    others: list = dataclasses.field(default_factory=list)
    length: dataclasses.InitVar[int] = 2

    def __post_init__(self, length):
        self.others.append(self.first[:length])


class Pair(NamedTuple):
    left: torch.Tensor
    right: torch.Tensor | None = None


class Mode(enum.Enum):
    ROWS = 0
    COLUMNS = 1


@exact
def records(x):
    named = collections.OrderedDict(late=x.T, early=Pair(x)._replace(right=x[0]))
    named.move_to_end("late")
    lists = collections.defaultdict(list)
    lists[Mode(1)].append(x.sum(Mode.COLUMNS.value))
    return (
        dataclasses.replace(Output(x, length=1), first=x[:, :1]),
        named,
        lists,
        copy.deepcopy([x]),
    )


@exact
def arguments(x):
    def pick(first, /, *rest, axis=0, **others):
        return torch.cat([first, *rest, *others.values()], axis)

    head, *tail = [x, x, x]
    return functools.partial(pick, axis=1)(head, *tail, **{"first": x[:, :1]})


@exact
def closures_and_builtins(x):
    total = 0

    def add(size):
        nonlocal total
        total += size
        return size

    sizes = [add(each) for each in map(lambda size: size + 1, x.shape)]  # noqa: C417
    area = functools.reduce(operator.mul, sizes) + math.prod(x.shape) + int(np.prod(x.shape))
    longest = max(x.shape) + min(sizes, key=lambda size: -size) + sorted(x.shape)[0]
    halves = sum(math.ceil(size / 2) + (size >> 1) for size in x.shape)
    return [
        x.new_zeros(each) for each in (total, area, longest, halves, *itertools.accumulate(sizes))
    ]


@exact
def generators(x):
    def pieces():
        yield x[0]
        yield from (each for each in (x, None, x.T) if each is not None)

    walker = pieces()
    return next(walker), list(walker), next(x[:, at] for at in (0, 99))


@exact
def a_generator_runs_only_as_far_as_it_is_asked(x):
    latest, begun = [x], []

    def stages():
        while len(begun) < 9:
            begun.append(None)
            yield latest[0]
            assert len(begun) < 3

    found = []
    for stage in stages():
        found.append(stage.repeat(len(begun), 1))
        latest[0] = torch.cat([stage, stage])
        if len(found) == 3:
            break
    return found


class Repeats(collections.abc.Sequence):
    def __init__(self, x):
        self.parts = x, x.repeat(3, 1)

    def __len__(self):
        return 2

    def __getitem__(self, at):
        return self.parts[at]


@exact
def a_generator_that_ends_by_an_exception(x):
    return [each.shape[0] + x for each in Repeats(x)], list(Repeats(x.T))


@exact
def an_iterator_of_an_iterator_goes_on_from_where_each_side_left_it(x):
    counts = iter((1, 2, 3))
    numbered = enumerate(counts)
    y = x.repeat(next(numbered)[1], 1) if len(x) > 2 else x.repeat(1, next(numbered)[1])
    return y, x.repeat(next(counts), 1)


@exact
def some_functions_give_their_very_argument(x):
    flat = x.clone().flatten()
    torch.as_tensor(F.dropout(+flat.conj(), 0.0)).flatten().unsqueeze_(0)
    flat.ravel().unsqueeze_(0)
    return flat


@exact
def padding_by_a_branch(x):
    if x.shape[0] % 3:
        x = F.pad(x, (0, 0, 0, 3 - x.shape[0] % 3))
    return x.view(-1, 3, x.shape[1])


@exact
def early_returns(x):
    for limit in (2, 4):
        if x.shape[0] < limit:
            return x.repeat(limit, 1)
    return x


@exact
def early_breaks(x):
    for limit in (2, 4):
        if x.shape[1] == limit:
            break
        x = x[:, None].sum(1)
    else:
        x = x[:3]
    return x.T


@exact
def optional_values(x):
    mask, options = None, {}
    if x.shape[0] > 2 and x.shape[1] != 3:
        mask, options["dim"] = x[1:], 1
    parts = [x] if mask is None else [x, x]
    return torch.cat(parts, **options), (x if mask is None else mask)


@exact
def lists_of_two_lengths(x):
    found = [x]
    if 2 <= x.shape[0] < 4:
        found.append(x)
    return torch.stack(found), x.new_zeros(len(found))


@exact
def requirements_of_branches(x):
    if x.shape[0] > 3:
        return x @ torch.ones(2, 5)
    if x.shape != (2, 2) and x.shape[1] not in (1, 7):
        raise ValueError(f"{x.shape} is no use")
    return x


@exact
def constants_that_a_size_picks(x):
    axis = 0 if x.shape[0] > x.shape[1] else 1
    return x.sum(axis), x.new_zeros({1: 5, 2: 6}.get(x.shape[0], 7))


@exact
def variables_that_may_be_unset(x):
    if x.shape[0] > 1:
        y = x[1:]
    return y


@exact
def branches_on_data(x):
    return x.relu() if x.sum() > 0 or random.random() < 0.5 else x.neg()


@vague
def sizes_of_branches_on_data(x):
    return x if x.sum() > 0 else x.repeat(2, 1)


@vague
def ranks_of_branches(x):
    return x.squeeze()


@exact
def ranks_that_meet_again(x):
    return x.squeeze().unsqueeze(-1).flatten()


@exact
def caught_constants(x):
    try:
        width = {}["width"]
    except (KeyError, IndexError) as error:
        width = len(error.args[0])
    else:
        width = 0
    finally:
        x = x.T
    with contextlib.suppress(ImportError):
        import no_such_module  # noqa: F401
    return x.repeat(1, width)


@exact
def what_is_caught_is_not_required(x):
    try:
        y = x.view(-1, 2).view(x.shape)
    except RuntimeError:
        y = x
    return y


@vague
def handlers_see_partial_changes(x):
    y = x
    try:
        y = x.repeat(2, 1)
        y = y.view(-1, 4)
    except RuntimeError:
        pass
    return y


@exact
def what_is_raised_again_is_required(x):
    try:
        return x.view(-1, 2)
    except RuntimeError as error:
        raise ValueError("odd") from error


class Swallows:
    def __enter__(self):
        return 2

    def __exit__(self, *_):
        return True


@contextlib.contextmanager
def widened(sizes):
    sizes.append(3)
    try:
        yield len(sizes)
    finally:
        sizes.pop()


@torch.no_grad()
def without_gradients(x):
    return x[:1] if torch.is_grad_enabled() else x


@exact
def managers(x):
    sizes = [2]
    with widened(sizes) as rank, torch.no_grad(), torch.autocast("cpu", enabled=False):
        inner = x.new_zeros(*sizes, rank)
    with Swallows() as width:
        x.view(-1, width)
    return inner, x.new_zeros(sizes), without_gradients(x)


@exact
def recurrence(x):
    state, outputs = None, []
    for at, row in enumerate(x):
        state = row if state is None else state + row * at
        outputs.append(state.tanh())
    return torch.stack(outputs, 1), torch.cat(outputs), outputs[-1], x.new_zeros(len(outputs))


@exact
def steps_by_index(x):
    return torch.cat([x[:, at : at + 1] for at in reversed(range(x.shape[1]))], 1)


@exact
def chunks(x):
    return torch.cat([each.sum(1, keepdim=True) for each in x.split(2)])


@exact
def growth(x):
    grown = x
    for _ in range(x.shape[1]):
        grown = torch.cat([grown, x[:1]])
    return grown


@exact
def until_the_data_say(x):
    while x.abs().max() > 0.5:
        x = x / 2
    return x


@vague
def halving(x):
    while x.shape[0] > 1:
        x = x[::2]
    return x


@vague
def memory_that_numpy_shares(x):
    first, second = np.array([2, 3]), np.array([2, 3])
    sizes = torch.from_numpy(first)
    first[0] = 5
    torch.from_numpy(second).add_(1)
    return x.new_zeros(sizes.tolist()), x.new_zeros(second.tolist())


def test_a_change_of_the_default_dtype_leaves_later_results_unknown():
    def widened(x):
        torch.set_default_dtype(torch.float64)
        return torch.zeros(len(x))

    report = analyze(Calls(widened), "float32[n]")
    assert report.outputs["result"].dtype is None and len(report.diagnostics) == 1
    assert torch.get_default_dtype() is torch.float32


@vague
def stopping_early(x):
    kept = []
    for row in x:
        kept.append(row)
        if row.sum() > 0:
            break
    return torch.stack(kept)


@exact
def patterns(x):
    match x.ndim:
        case 1 | 3:
            return x
        case int() if x.shape[0] > 2:
            return x[2:]
    return x.T


class Negated(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return -x.T


@exact
def wrappers_of_pytorch(x):
    return checkpoint(Negated.apply, x, use_reentrant=False)


@pytest.mark.parametrize("function", EXACT, ids=lambda each: each.__name__)
def test_exact(function):
    check(Calls(function), MATRIX)


@pytest.mark.parametrize("function", VAGUE, ids=lambda each: each.__name__)
def test_vague_but_right(function):
    warns = bool(analyze(Calls(function), MATRIX).diagnostics)
    check(Calls(function), MATRIX, exact=False, warns=warns)


class Remembers(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("table", torch.zeros(3, 2))
        self.register_buffer("calls", torch.tensor(1))
        self.history, self.inner = [], nn.Identity()

    def forward(self, x):
        if x.shape[0] > self.table.shape[0]:
            self.table = x.new_zeros(x.shape[0], 2)
        self.history.append(x)
        self.last = x.shape
        self.calls += 1
        return self.inner(self.table), torch.cat(self.history)


def test_what_forward_assigns_is_seen_by_the_next_call_and_then_put_back():
    layer = Remembers()
    table, attributes = layer.table, dict(vars(layer))
    check(Calls(lambda x, layer: (layer(x), layer(x)), layer), MATRIX)
    assert layer.table is table and layer.history == [] and layer.calls == 1
    assert vars(layer) == attributes


def test_a_buffer_that_is_changed_in_place_is_no_constant():
    def twice(x, layer):
        layer(x)
        return x.new_zeros(int(layer.calls))

    check(Calls(twice, Remembers()), MATRIX, exact=False)


def test_a_layer_takes_a_list_that_nested_branches_have_changed():
    def gathered(x, layer):
        parts = [x]
        if x.shape[0] > 2:  # noqa: SIM102
            if x.shape[1] > 2:
                parts.append(x)
        return layer(parts)

    check(Calls(gathered, Calls(torch.cat)), MATRIX)


def replace_a_part(layers):
    layers[0] = nn.Sequential(nn.Linear(1, 1), nn.Tanh())


def add_a_part(layers):
    layers.append(nn.Linear(1, 1))


def drop_a_weight(layers):
    layers[0].bias = None


@pytest.mark.parametrize("change", [replace_a_part, add_a_part, drop_a_weight])
@pytest.mark.parametrize(
    "count",
    [
        len,
        lambda layers: len(list(layers)),
        lambda layers: len(list(layers.children())),
        lambda layers: len(list(layers.modules())),
        lambda layers: len(list(layers.parameters())),
        lambda layers: len(list(layers[-1].children())),
        lambda layers: sys.getsizeof(layers) * 0 + len(layers),
    ],
)
def test_the_inputs_may_decide_what_a_module_holds(change, count):
    def counted(x, layers):
        if x.shape[0] > 2:
            change(layers)
        return x.new_zeros(count(layers))

    module = Calls(counted, nn.ModuleList([nn.Linear(1, 1)]))
    report = analyze(module, "float32[n]")
    assert report.ok, report
    for sizes in ({"n": 2}, {"n": 3}):
        (real,), _ = run(module, ["float32[n]"], sizes)
        assert not report.violated(sizes)
        is_exact(report, report.outputs["result"], real, sizes)


def test_hooks_are_followed_and_not_run():
    layer, seen = nn.Linear(4, 3), []
    layer.register_forward_pre_hook(lambda _, given: given[0].repeat(1, 2))
    layer.register_forward_hook(lambda _, __, result: seen.append(result) or result.T)
    assert str(analyze(nn.Sequential(layer), "float32[n, 2]")["0"]) == "float32[3, n]"
    assert not seen


def test_the_random_generators_are_left_alone():
    state = torch.get_rng_state(), random.getstate()
    analyze(Calls(lambda x: nn.Linear(2, 2)(x + torch.rand(1)) * random.random()), "float32[2]")
    assert torch.equal(state[0], torch.get_rng_state()) and state[1] == random.getstate()


def endless(x):
    return endless(x[1:]) if x.shape[0] else x


def branching(x):
    return branching(x + 1) + branching(x - 1) if x.sum() > 0 else x


def forever(x):
    while True:
        pass


@pytest.mark.parametrize("function", [endless, branching, forever])
def test_code_without_an_end_gives_a_warning(function, monkeypatch):
    monkeypatch.setattr("anfer._partial.state.MAX_STEPS", 20_000)
    report = analyze(Calls(function), MATRIX)
    assert [each.code for each in report.diagnostics] == ["unsupported"]
    assert report.outputs["result"].dtype is None
