"""Draws of the item parameters from a normal approximation to their marginal posterior."""

import numpy as np
from pydantic import PositiveInt

from irtcmp.plugin import (
    Backend,
    Estimate,
    Marginal,
    Model,
    Product,
    Responses,
    Run,
    Transform,
    starting_values,
    too_large,
)

CHAINS = 4  # The draws are independent; chains only give them the usual shape.
STEP = 1e-3


class Laplace(Backend):
    """A normal at the posterior mode, on the unconstrained scale, with the traits integrated out.

    Its precision is the observed information, the prior's included. `draws` is per chain.
    """

    kind = "laplace"
    draws: PositiveInt = 1000

    @property
    def provides(self) -> frozenset[Product]:
        return frozenset({"draws"})

    def unsupported(self, model: Model, responses: Responses) -> str | None:
        if model.rotation:
            return "an exploratory model's posterior is flat along its rotations, so not normal"
        return too_large(model)

    def fit(self, model: Model, responses: Responses, run: Run) -> Estimate:
        from scipy.optimize import minimize

        transform, y = Transform(model), model.encode(responses)

        def surprise(u: np.ndarray) -> tuple[float, np.ndarray]:
            """The negative log posterior, and its gradient."""
            run.progress("approximating the posterior", None)
            point = transform(u)
            loglik, d_values = marginal.gradient(point.values)
            gradient = transform.pull_back(d_values, prior=1.0, jacobian=1.0)
            return -(loglik + point.log_prior + point.log_jacobian), -gradient

        mode = transform.free(starting_values(model, responses))
        for _ in range(2):  # An integration rule is good only near where it was laid out.
            marginal = Marginal(model, y, transform(mode).values)
            near = np.column_stack([mode - 3, mode + 3])
            mode = minimize(surprise, mode, jac=True, method="L-BFGS-B", bounds=near, tol=1e-11).x

        steps = STEP * np.eye(len(mode))
        information = np.array([surprise(mode + h)[1] - surprise(mode - h)[1] for h in steps])
        curvatures, axes = np.linalg.eigh((information + information.T) / (4 * STEP))
        root = axes / np.sqrt(np.abs(curvatures))
        at_mode = curvatures[0] > 0 and np.abs(surprise(mode)[1] @ root).max() < 0.1

        noise = np.random.default_rng(run.seed).standard_normal((CHAINS * self.draws, len(mode)))
        points = [transform(u) for u in mode + noise @ root.T]
        return Estimate(
            "posterior",
            values=np.stack(np.split(np.array([point.values for point in points]), CHAINS)),
            hyper=np.stack(np.split(np.array([point.hyper for point in points]), CHAINS)),
            problems=() if at_mode else ("The search did not end at a mode of the posterior.",),
            notes=("These draws are from a normal approximation, which needs many persons.",),
        )
