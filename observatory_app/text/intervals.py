"""The range in which a share is likely to lie."""

import math

Z_FOR_95 = 1.96


def wilson(share: float, trials: float, z: float = Z_FOR_95) -> tuple[float, float]:
    """Returns Wilson's interval, which holds for few trials and for shares near 0 or 1."""
    middle, scale = share + z**2 / (2 * trials), 1 + z**2 / trials
    reach = z * math.sqrt(share * (1 - share) / trials + z**2 / (4 * trials**2))
    return max((middle - reach) / scale, 0.0), min((middle + reach) / scale, 1.0)
