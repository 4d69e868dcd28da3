"""Types that the methods share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Booleans = NDArray[np.bool_]


class Interval(NamedTuple):
    """A confidence interval."""

    low: float
    high: float

    @classmethod
    def around(cls, centre: float, half_width: float) -> "Interval":
        """The symmetric interval."""
        return cls(centre - half_width, centre + half_width)

    @property
    def excludes_zero(self) -> bool:
        """Whether the interval lies wholly on one side of zero."""
        return self.low > 0 or self.high < 0

    def widened(self, radius: float) -> "Interval":
        """With both ends moved outwards."""
        return Interval(self.low - radius, self.high + radius)

    def clipped(self, low: float, high: float) -> "Interval":
        """Cut to the values that the quantity can take."""
        return Interval(min(max(self.low, low), high), min(max(self.high, low), high))
