"""Numeric's modifier."""

def numeric_modifier(precision: int, scale: int) -> int:
    """The modifier of `numeric(precision, scale)`."""
    return (precision << 16 | scale & 0x7FF) + 4


def precision_and_scale(modifier: int) -> tuple[int, int]:
    packed = modifier - 4
    return packed >> 16, ((packed & 0x7FF) ^ 1024) - 1024
