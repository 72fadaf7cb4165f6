"""Exact money: integers while counting, Decimal dollars at the edges, never a float."""

from decimal import Decimal

# One unit is 10^-18 dollars, so a rate per million tokens keeps 12 decimals as an integer.
_DECIMALS = 18
UNITS_PER_DOLLAR: int = 10**_DECIMALS


def dollars(units: int) -> Decimal:
    """Return the exact amount, without trailing zeros."""
    whole, fraction = divmod(abs(units), UNITS_PER_DOLLAR)
    digits = f"{whole}.{fraction:0{_DECIMALS}d}".rstrip("0").rstrip(".")
    return Decimal(f"-{digits}" if units < 0 else digits)


def to_units(amount: Decimal, per: int = 1) -> int:
    """Return the units of one of `per` things that together cost `amount` dollars."""
    numerator, denominator = amount.as_integer_ratio()
    return (2 * numerator * UNITS_PER_DOLLAR + denominator * per) // (2 * denominator * per)
