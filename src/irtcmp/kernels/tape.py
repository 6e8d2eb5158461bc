"""Run a traced graph and its derivative without compiling it.

Priors and constraints differ from model to model, and are a small part of a gradient's work.
Compiling them would cost seconds per model; this one interpreter runs them in microseconds.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.kernels.derivatives import pull_back
from irtcmp.kernels.graph import Node, ancestors
from irtcmp.kernels.jit import jit

_OPS = ["add", "multiply", "subtract", "negative", "exp", "log", "divide"]
_OPS += ["where", "less", "sqrt", "log1p", "expm1", "abs"]
_OPS += ["detach", "with_slope"]  # These pass their first argument on.
(_ADD, _MULTIPLY, _SUBTRACT, _NEGATIVE, _EXP, _LOG, _DIVIDE) = range(7)
(_WHERE, _LESS, _SQRT, _LOG1P, _EXPM1, _ABS) = range(7, 13)

Floats = NDArray[np.float64]


class Tape(NamedTuple):
    """A function from a vector to a vector, and its transposed Jacobian.

    The registers hold the inputs, then the seeds, then all else. `memory` is their initial
    state, with the constants: each thread works on a copy.
    """

    forward_code: NDArray[np.uint32]
    backward_code: NDArray[np.uint32]
    outputs: NDArray[np.uint32]
    gradients: NDArray[np.uint32]
    memory: Floats


def record(inputs: Sequence[Node], outputs: Sequence[Node]) -> Tape:
    """Lay out a graph as rows of (operation, target register, three argument registers)."""
    seeds = [inputs[0].graph.input(f"seed {k}") for k in range(len(outputs))]
    gradients = pull_back(zip(outputs, seeds), inputs)
    first = ancestors(outputs)
    nodes = list(dict.fromkeys([*inputs, *seeds, *first, *ancestors(gradients)]))
    register = {node: k for k, node in enumerate(nodes)}

    def code(part: Sequence[Node]) -> NDArray[np.uint32]:
        rows = [
            [_OPS.index(node.op), register[node], *map(register.get, node.args), 0, 0][:5]
            for node in part
            if node.args
        ]
        return np.array(rows, dtype=np.uint32).reshape(-1, 5)

    done = set(first)
    return Tape(
        code(first),
        code([node for node in nodes if node not in done]),
        np.array([register[node] for node in outputs], dtype=np.uint32),
        np.array([register[node] for node in gradients], dtype=np.uint32),
        np.array([node.value if node.op == "constant" else 0.0 for node in nodes]),
    )


@jit
def forward(tape: Tape, memory: Floats, inputs: Floats, outputs: Floats) -> None:
    """Fill `outputs` with the function's value at `inputs`."""
    for k in range(len(inputs)):
        memory[k] = inputs[k]
    _run(tape.forward_code, memory, tape.outputs, outputs)


@jit
def backward(tape: Tape, memory: Floats, seeds: Floats, gradients: Floats) -> None:
    """After `forward` on the same memory, fill `gradients` with those of seeds . outputs."""
    for k in range(len(seeds)):
        memory[len(gradients) + k] = seeds[k]
    _run(tape.backward_code, memory, tape.gradients, gradients)


@jit
def _run(code: NDArray[np.uint32], r: Floats, wanted: NDArray[np.uint32], out: Floats) -> None:
    for i in range(len(code)):
        op, a, b = code[i, 0], r[code[i, 2]], r[code[i, 3]]
        if op == _ADD:
            a += b
        elif op == _MULTIPLY:
            a *= b
        elif op == _SUBTRACT:
            a -= b
        elif op == _NEGATIVE:
            a = -a
        elif op == _EXP:
            a = math.exp(a)
        elif op == _LOG:
            a = np.log(a)
        elif op == _DIVIDE:
            a /= b
        elif op == _WHERE:
            a = b if a else r[code[i, 4]]
        elif op == _LESS:
            a = 1.0 if a < b else 0.0
        elif op == _SQRT:
            a = np.sqrt(a)
        elif op == _LOG1P:
            a = np.log1p(a)
        elif op == _EXPM1:
            a = math.expm1(a)
        elif op == _ABS:
            a = abs(a)
        r[code[i, 1]] = a
    for k in range(len(wanted)):
        out[k] = r[wanted[k]]
