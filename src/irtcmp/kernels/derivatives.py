"""Reverse-mode differentiation, from a graph to more nodes of the same graph."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from irtcmp.kernels.graph import Node, Stage, ancestors
from irtcmp.kernels.ops import Value


def pull_back(seeds: Iterable[tuple[Node, Value]], inputs: Sequence[Node]) -> list[Node]:
    """The derivatives of sum(seed * output) by each of `inputs`, for (output, seed) pairs.

    What flows from inside the loop to a value computed before it passes through a `total` node,
    the sum over responses. The rest of that chain rule then runs once, after the loop.
    """
    graph = inputs[0].graph
    flows: defaultdict[Node, list[Node]] = defaultdict(list)
    for output, seed in seeds:
        flows[output].append(graph.lift(seed))

    def gathered(node: Node) -> Node:
        inside = sum(flow for flow in flows[node] if flow.stage == Stage.LOOP)
        if isinstance(inside, Node) and node.stage == Stage.BEFORE:
            inside = graph.apply("total", inside)
        return graph.lift(inside + sum(flow for flow in flows[node] if flow.stage != Stage.LOOP))

    for node in reversed(ancestors(flows)):
        if node.args and flows[node]:
            for arg, flow in zip(node.args, _chain_rule(node, gathered(node))):
                if flow is not None:
                    flows[arg].append(graph.lift(flow))
    return [gathered(node) for node in inputs]


def _chain_rule(node: Node, g: Node) -> Sequence[Value | None]:
    """What each argument of `node` receives when `node` receives `g`."""
    graph, (x, *rest) = node.graph, node.args
    match node.op:
        case "add":
            return g, g
        case "subtract":
            return g, -g
        case "multiply":
            return g * rest[0], g * x
        case "divide":
            return g / rest[0], -(g / rest[0]) * node
        case "negative":
            return (-g,)
        case "abs":
            return (graph.where(x < 0.0, -g, g),)
        case "exp":
            return (g * node,)
        case "expm1":
            return (g * graph.exp(x),)
        case "log":
            return (g / x,)
        case "log1p":
            return (g / (1.0 + x),)
        case "sqrt":
            return (0.5 * g / node,)
        case "erfcx":
            return (g * (2.0 * x * node - 2.0 / math.sqrt(math.pi)),)
        case "where":
            return None, graph.where(x, g, 0.0), graph.where(x, 0.0, g)
        case "with_slope":
            return g, g * rest[1], None
        case "pick":
            chosen = [graph.apply("equal", x, k) for k in range(len(rest))]
            return None, *(graph.where(is_k, g, 0.0) for is_k in chosen)
        case "less" | "equal" | "detach":
            return ()
    raise NotImplementedError(node.op)
