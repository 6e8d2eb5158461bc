"""Tracing: run a formula on symbols to get its graph of primitive operations."""

import operator
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import Any, NoReturn

import numpy as np

from irtcmp.kernels.ops import NUMPY, Ops, Value


class TraceError(TypeError):
    """A formula did something to a traced value that cannot be recorded."""


class Stage(IntEnum):
    """When a value is computed, relative to a kernel's loop over responses."""

    BEFORE = 0
    LOOP = 1
    AFTER = 2


ARITHMETIC: dict[str, Callable[..., Value]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "less": operator.lt,
    "equal": operator.eq,
}


def _binary(op: str, swapped: bool = False) -> Callable[["Node", Value], "Node"]:
    def method(self: "Node", other: Value) -> "Node":
        return self.graph.apply(op, other, self) if swapped else self.graph.apply(op, self, other)

    return method


class Node:
    """A traced value: an input, a constant, or an operation on earlier nodes."""

    __slots__ = ("args", "graph", "index", "op", "stage", "value")

    def __init__(
        self, graph: "Graph", op: str, args: tuple["Node", ...], value: Any, stage: Stage
    ) -> None:
        self.graph, self.op, self.args, self.value, self.stage = graph, op, args, value, stage
        self.index = len(graph.nodes)

    __add__, __radd__ = _binary("add"), _binary("add", swapped=True)
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", swapped=True)
    __mul__, __rmul__ = _binary("multiply"), _binary("multiply", swapped=True)
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", swapped=True)
    __lt__, __gt__ = _binary("less"), _binary("less", swapped=True)

    def __neg__(self) -> "Node":
        return self.graph.apply("negative", self)

    def __abs__(self) -> "Node":
        return self.graph.abs(self)

    def __pow__(self, power: Value) -> Value:
        if isinstance(power, int | float) and power == int(power) and power > 0:
            return self if power == 1 else self * self ** (power - 1)
        return self.graph.exp(power * self.graph.log(self))

    def __le__(self, other: Value) -> NoReturn:
        raise TraceError("it compares with <= or >=; write < or >, inside ops.where")

    __ge__ = __le__

    def __bool__(self) -> NoReturn:
        raise TraceError(
            "it branches on a traced value (if, and, or, min, max); "
            "write ops.where(x < 0, a, b) or ops.maximum(a, b)"
        )

    def __float__(self) -> NoReturn:
        raise TraceError("it calls math or float() on a traced value; write ops.exp, ops.log, ...")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Value, **_: Any) -> "Node":
        name = ufunc.__name__
        if name in ARITHMETIC and all(isinstance(arg, Node) or np.ndim(arg) == 0 for arg in args):
            return self.graph.apply(name, *args)  # A NumPy scalar stood on the left.
        advice = f"ops.{name}" if hasattr(Ops, name) else "it with arithmetic and ops, in a list"
        raise TraceError(f"it calls NumPy's {name} on a traced value; write {advice}")

    def __array_function__(self, function: Callable[..., Any], *_: Any) -> NoReturn:
        raise TraceError(f"it calls NumPy's {function.__name__} on a traced value; write with ops")


class Graph(Ops):
    """`Ops` that record. Equal expressions are one node, and nodes follow their arguments.

    With `simplify` off, `0 * x` and its like are kept, so that the formulas of all categories
    keep the same shape.
    """

    def __init__(self, simplify: bool = True) -> None:
        self.simplify = simplify
        self.nodes: dict[tuple[Any, ...], Node] = {}

    def input(self, name: str, stage: Stage = Stage.BEFORE) -> Node:
        return self._node("input", (), name, stage)

    def lift(self, x: Value) -> Node:
        return x if isinstance(x, Node) else self._node("constant", (), float(x), Stage.BEFORE)

    def apply(self, op: str, *operands: Value) -> Node:
        args = tuple(self.lift(operand) for operand in operands)
        if self.simplify and (simpler := self._simplified(op, args)) is not None:
            return self.lift(simpler)
        stage = Stage.AFTER if op == "total" else max(arg.stage for arg in args)
        return self._node(op, args, None, stage)

    def _node(self, op: str, args: tuple[Node, ...], value: Any, stage: Stage) -> Node:
        key = (op, value, *args)
        if key not in self.nodes:
            self.nodes[key] = Node(self, op, args, value, stage)
        return self.nodes[key]

    def _simplified(self, op: str, args: tuple[Node, ...]) -> Value | None:
        known = [arg.value if arg.op == "constant" else None for arg in args]
        if None not in known and op != "total":
            return evaluate_op(op, known, NUMPY)
        match op, *known:
            case ("add", 0.0, _) | ("multiply", 1.0, _):
                return args[1]
            case ("add" | "subtract", _, 0.0) | ("multiply" | "divide", _, 1.0):
                return args[0]
            case ("multiply" | "divide", 0.0, _) | ("multiply", _, 0.0):
                return 0.0
            case ("subtract", 0.0, _):
                return -args[1]
            case ("divide", _, float(divisor)) if divisor:
                return args[0] * (1.0 / divisor)
            case ("where", float(holds), _, _):
                return args[1] if holds else args[2]
            case ("where", *_) if args[1] is args[2]:
                return args[1]
        if (op, args[0].op) in {("negative", "negative"), ("log", "exp")}:
            return args[0].args[0]
        if (op, args[0].op) == ("abs", "negative"):
            return self.abs(args[0].args[0])
        return None

    def abs(self, x: Value) -> Node:
        return self.apply("abs", x)

    def exp(self, x: Value) -> Node:
        return self.apply("exp", x)

    def expm1(self, x: Value) -> Node:
        return self.apply("expm1", x)

    def log(self, x: Value) -> Node:
        return self.apply("log", x)

    def log1p(self, x: Value) -> Node:
        return self.apply("log1p", x)

    def sqrt(self, x: Value) -> Node:
        return self.apply("sqrt", x)

    def erfcx(self, x: Value) -> Node:
        return self.apply("erfcx", x)

    def where(self, condition: Value, a: Value, b: Value) -> Node:
        return self.apply("where", condition, a, b)

    def detach(self, x: Value) -> Node:
        return self.apply("detach", x)

    def with_slope(self, value: Value, x: Value, slope: Value) -> Node:
        return self.apply("with_slope", value, x, slope)


def evaluate_op(op: str, args: Sequence[Value], ops: Ops) -> Value:
    """One primitive, computed by `ops`."""
    return ARITHMETIC[op](*args) if op in ARITHMETIC else getattr(ops, op)(*args)


def ancestors(outputs: Iterable[Node]) -> list[Node]:
    """The nodes that `outputs` need, themselves included, in an order fit to compute them."""
    seen: set[Node] = set()
    waiting = list(outputs)
    while waiting:
        node = waiting.pop()
        if node not in seen:
            seen.add(node)
            waiting.extend(node.args)
    return sorted(seen, key=lambda node: node.index)
