"""Types that the methods share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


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
