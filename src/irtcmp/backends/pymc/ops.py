"""`Ops` on PyTensor tensors, and traced graphs evaluated with them."""

from collections.abc import Mapping

import numpy as np
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.gradient import disconnected_grad

from irtcmp.kernels.graph import Node, ancestors, evaluate_op
from irtcmp.kernels.observed import Trace
from irtcmp.kernels.ops import Ops, Value


def tensor(x: Value) -> Value:
    """PyTensor would take a number such as 5.0 for a float32, and round its logarithm."""
    return x if isinstance(x, pt.TensorVariable) else pt.constant(np.asarray(x, dtype=float))


class TensorOps(Ops):
    def exp(self, x: Value) -> Value:
        return pt.exp(tensor(x))

    def expm1(self, x: Value) -> Value:
        return pt.expm1(tensor(x))

    def log(self, x: Value) -> Value:
        return pt.log(tensor(x))

    def log1p(self, x: Value) -> Value:
        return pt.log1p(tensor(x))

    def sqrt(self, x: Value) -> Value:
        return pt.sqrt(tensor(x))

    def erfcx(self, x: Value) -> Value:
        return pt.erfcx(tensor(x))

    def where(self, condition: Value, a: Value, b: Value) -> Value:
        return pt.switch(condition, tensor(a), tensor(b))

    def detach(self, x: Value) -> Value:
        return disconnected_grad(tensor(x))


TENSORS = TensorOps()


def observed_log_prob(trace: Trace, inputs: Mapping[Node, Value], y: NDArray[np.int8]) -> Value:
    """log P(y) from the traced graph, which computes the observed category only."""
    known = {**inputs, trace.y: tensor(y)}
    for node in ancestors([trace.log_prob]):
        args = [known[arg] for arg in node.args]
        if node.op == "constant":
            known[node] = tensor(node.value)
        elif node.op == "pick":
            codes, known[node], *others = args
            for k, other in enumerate(others, start=1):
                known[node] = pt.switch(pt.eq(codes, k), other, known[node])
        elif args:
            known[node] = evaluate_op(node.op, args, TENSORS)
    return known[trace.log_prob]
