"""From the log-probabilities of all categories to that of the observed one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

from irtcmp.kernels.graph import Graph, Node, Stage
from irtcmp.kernels.ops import Ops, Value

Formula: TypeAlias = Callable[[Value, Sequence[Value], Ops], Sequence[Value]]
"""(predictor, an item's parameters in a flat list, ops) -> a log-probability per category."""


@dataclass(frozen=True)
class Trace:
    """The graph of log P(y | eta, parameters)."""

    log_prob: Node
    eta: Node
    y: Node
    parameters: list[Node]


def trace(formula: Formula, n_parameters: int) -> Trace:
    """Trace `formula`, and choose the observed category as early as its shape allows.

    Where every category applies the same operation, pick(y, f(a), f(b)) becomes
    f(pick(y, a, b)). A graded item then costs two exponentials however many categories it has.
    """
    raw, graph = Graph(simplify=False), Graph()
    names = [f"p[{i}]" for i in range(n_parameters)]
    branches = formula(raw.input("eta[i]", Stage.LOOP), [raw.input(name) for name in names], raw)
    eta, y = graph.input("eta[i]", Stage.LOOP), graph.input("real(y[i])", Stage.LOOP)

    @cache
    def picked(*nodes: Node) -> Node:
        first = nodes[0]
        if len(nodes) > 1 and all(node is first for node in nodes):
            return picked(first)
        if len(nodes) == 1 and not first.args:
            is_input = first.op == "input"
            return graph.input(first.value, first.stage) if is_input else graph.lift(first.value)
        alike = all(node.op == first.op and node.stage == Stage.LOOP for node in nodes)
        if alike or len(nodes) == 1:
            return graph.apply(first.op, *map(picked, *(node.args for node in nodes)))
        if all(node.value == k for k, node in enumerate(nodes)):
            return y
        return graph.apply("pick", y, *map(picked, nodes))

    return Trace(picked(*map(raw.lift, branches)), eta, y, [graph.input(name) for name in names])
