"""Limited-memory BFGS, uphill, from a given first guess at the inverse curvature."""

from collections import deque
from collections.abc import Callable

import numpy as np

from irtcmp.model.model import Floats

Surface = Callable[[Floats], tuple[float, Floats]]
"""A point -> the height and the gradient there."""

_MEMORY = 40
_LONGEST = 2.0  # The most that a step may change any coordinate.
_ROUNDING = 1e-8  # Of a height, which may be a sum of float32 terms.


class Ascent:
    """A climb. The surface may be swapped for a like one, and what was learned of it is kept.

    Attributes:
        metric: Multiplies a gradient by the first guess at the inverse curvature.
    """

    def __init__(self, u: Floats, surface: Surface, metric: Callable[[Floats], Floats]) -> None:
        self.u, self.metric, self.steps = u, metric, 0
        self._pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
        self.move_to(surface)

    def move_to(self, surface: Surface) -> None:
        self._surface = surface
        self.height, self._gradient = surface(self.u)

    @property
    def promise(self) -> float:
        """How much higher the top is, if the surface is the quadratic that it seems."""
        return 0.5 * float(self._gradient @ self._direction())

    def climb(self, tolerance: float, most_steps: int) -> bool:
        """Whether the top was reached: the last step gained, and the next promises, too little."""
        gained = np.inf
        for _ in range(most_steps):
            direction, before = self._direction(), self.height
            promise = 0.5 * self._gradient @ direction
            if (promise < tolerance and gained < 3 * tolerance) or promise < 1e-3 * tolerance:
                return True
            self.steps += 1
            if not self._step(direction):
                if promise < tolerance or not self._pairs:
                    return bool(promise < 100 * tolerance)  # Rounding hides so small a gain.
                self._pairs.clear()
            else:
                gained = self.height - before
        return False

    def _direction(self) -> Floats:
        """The two-loop recursion (Nocedal & Wright, algorithm 7.4)."""
        vector, shares = self._gradient.copy(), []
        for step, change, curvature in reversed(self._pairs):
            shares.append(step @ vector / curvature)
            vector -= shares[-1] * change
        vector = self.metric(vector)
        for (step, change, curvature), share in zip(self._pairs, reversed(shares)):
            vector += (share - change @ vector / curvature) * step
        return vector

    def _step(self, direction: Floats) -> bool:
        """Take a step that gains height: shorter if it overshoots, longer if the slope holds."""
        slope = float(self._gradient @ direction)
        longest = _LONGEST / float(np.abs(direction).max())
        length, best, shortened = min(1.0, longest), None, False
        for _ in range(8):
            height, gradient = self._try(length * direction)
            if height > (best[1] if best else self.height + 1e-4 * length * slope):
                best = length, height, gradient
                if shortened or length >= longest or gradient @ direction < 0.8 * slope:
                    break
                length = min(4.0 * length, longest)
            elif best:
                break
            else:
                shortfall = self.height + length * slope - height
                length, shortened = length * max(0.5 * length * slope / shortfall, 0.1), True
        if best is None:
            return False
        step, change = best[0] * direction, self._gradient - best[2]
        if (curvature := float(step @ change)) > 1e-6 * best[0] * slope:
            self._pairs.append((step, change, curvature))
        self.u, self.height, self._gradient = self.u + step, best[1], best[2]
        return True

    def _try(self, step: Floats) -> tuple[float, Floats]:
        """The surface there. Where rounding blurs the gain, the slopes at both ends tell it."""
        height, gradient = self._surface(self.u + step)
        by_slopes = self.height + 0.5 * float((self._gradient + gradient) @ step)
        blurred = abs(height - by_slopes) < _ROUNDING * abs(self.height)
        return (by_slopes if blurred else height), gradient
