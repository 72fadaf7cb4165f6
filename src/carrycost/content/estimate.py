"""Token estimates from text alone."""

# The plain estimator: one token is 4 ASCII characters, or 1.6 other characters.
_EIGHTHS_PER_ASCII = 2
_EIGHTHS_PER_OTHER = 5


def estimate_tokens(text: str) -> int:
    """Return the plain estimate, rounded up. Before and after are always measured with this."""
    if text.isascii():
        return (len(text) + 3) // 4
    ascii_count = len(text.encode("ascii", "ignore"))
    other_count = len(text) - ascii_count
    return (ascii_count * _EIGHTHS_PER_ASCII + other_count * _EIGHTHS_PER_OTHER + 7) // 8
