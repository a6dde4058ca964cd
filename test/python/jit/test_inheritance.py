"""`super()`, `getattr` and `hasattr` find what CPython finds, or are refused."""

import dataclasses

import numpy as np
import pytest
from oracle import agrees

import anfer

X = np.arange(3.0)


@dataclasses.dataclass
class Base:
    weight: np.ndarray
    kind = "base"

    def __call__(self, x, scale=1):
        return x * self.weight * scale

    @property
    def total(self):
        return self.weight.sum()

    def same(self):
        return self.weight


class Shifted(Base):
    def __call__(self, x, scale=1):
        return super().__call__(x, scale=scale) + 1

    @property
    def total(self):
        return super().total + 10


class Doubled(Base):
    def __call__(self, x, scale=1):
        parent = super(Doubled, self).__call__  # noqa: UP008
        return parent(x, scale * 2)


class Both(Shifted, Doubled):
    def __call__(self, x, scale=1):
        return -super().__call__(x, scale)

    def constant(self):
        return super().kind

    def changed(self):
        weight = super().same()
        weight[0] = 7
        return self.weight


def test_super_follows_the_order_of_the_receivers_class():
    def all_of(x, *layers):
        return [(layer(x), layer.total) for layer in layers]

    agrees(all_of, (X, *(cls(X + 1) for cls in (Base, Shifted, Doubled, Both))))


def test_a_change_through_an_inherited_method_is_seen_or_refused():
    try:
        result = anfer.jit(lambda layer: layer.changed())(Both(X + 1))
    except anfer.Error:
        return
    assert result[0] == 7


def test_fields_by_their_names():
    def fields(layer):
        found = [getattr(layer, name, -1) for name in ("kind",)]
        return found, getattr(layer, "bias", None), hasattr(layer, "weight"), hasattr(layer, "bias")

    agrees(fields, (Both(X),))
    with pytest.raises(anfer.Error, match="Both has no attribute 'bias'"):
        anfer.jit(lambda layer, name: getattr(layer, name))(Both(X), "bias")


@pytest.mark.parametrize(
    "function",
    [
        lambda layer: layer.constant(),
        lambda layer: hasattr(layer, "total"),
        lambda layer: getattr(layer.weight, "shape", None),
    ],
)
def test_what_is_not_followed_is_refused(function):
    with pytest.raises(anfer.Error, match=r"super\(\)|getattr\(\)"):
        anfer.jit(function)(Both(X))
