import math


def dollars(amount: float) -> str:
    """A small amount keeps two significant digits, so that it never reads as free."""
    decimals = 2 if amount >= 0.1 or amount <= 0 else min(1 - math.floor(math.log10(amount)), 12)
    return f"${amount:,.{decimals}f}"
