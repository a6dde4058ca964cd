"""Trains a small recurrent network to give the running parity of a sequence of bits.

The whole training loop, with its gradients, is one compiled function.
"""

from typing import Any, NamedTuple

import numpy as np

import anfer

HIDDEN, STEPS, RATE = 8, 300, 0.03
WANTED_LOSS = 0.01


class Weights(NamedTuple):
    inputs: Any
    state: Any
    bias: Any
    output: Any


def logits(weights: Weights, bits: Any) -> Any:
    state = np.zeros((bits.shape[1], HIDDEN))
    outputs = []
    for column in bits:
        state = np.tanh(
            np.outer(2 * column - 1, weights.inputs) + state @ weights.state + weights.bias
        )
        outputs.append(state @ weights.output)
    return np.stack(outputs)


def loss(weights: Weights, bits: Any) -> Any:
    signs = 2 * (np.cumsum(bits, axis=0) % 2) - 1
    return np.mean(np.logaddexp(0, -signs * logits(weights, bits)))


@anfer.jit
def train(weights: Weights, bits: Any, steps: int) -> Weights:
    """Run Adam."""
    means = [np.zeros_like(each) for each in weights]
    squares = [np.zeros_like(each) for each in weights]
    for step in range(1, steps + 1):
        value, slopes = anfer.value_and_grad(loss)(weights, bits)
        if step % 100 == 1:
            print(f"step {step:3d}: loss {value:.4f}")
        means = [0.9 * old + 0.1 * new for old, new in zip(means, slopes, strict=True)]
        squares = [0.99 * old + 0.01 * new**2 for old, new in zip(squares, slopes, strict=True)]
        rate = RATE * np.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        moves = zip(weights, means, squares, strict=True)
        weights = Weights(
            *[each - rate * mean / (np.sqrt(square) + 1e-8) for each, mean, square in moves]
        )
    return weights


def main() -> None:
    rng = np.random.default_rng(0)
    weights = Weights(
        *(0.5 * rng.standard_normal(shape) for shape in (HIDDEN, (HIDDEN, HIDDEN), HIDDEN, HIDDEN))
    )
    # Short sequences come first. Another length needs no new code.
    for length in (2, 4, 8, 16):
        weights = train(weights, rng.integers(0, 2, (length, 64)), STEPS)
    # CPython checks the result, on new sequences that are five times as long.
    final = loss(weights, rng.integers(0, 2, (80, 256)))
    print(f"loss on longer sequences: {final:.4f}")
    if not final < WANTED_LOSS:
        raise SystemExit(f"the loss is not below {WANTED_LOSS}")


if __name__ == "__main__":
    main()
