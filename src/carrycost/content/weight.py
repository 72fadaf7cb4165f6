"""The finer estimator. It only splits a billed number among items that arrived side by side.

A tokenizer spends few tokens on letters and many on digits, punctuation and changes of case,
so a CSV is about twice as dense as prose. `benchmarks/estimator.py` fits and checks the model.
"""

import string

FEATURES = (
    "letters",
    "capitals",
    "words",
    "digits",
    "numbers",
    "marks",
    "spaces",
    "lines",
    "other_bytes",
)
# Tokens per feature, on the scale of the plain estimate.
COEFFICIENTS = (0.12, 0.3, 0.3, 0.4, 0.4, 0.4, 0.03, 0.8, 0.3)
FRAMING = 12  # what a provider adds around each block

_SAMPLE_PARTS = 3
_PART_CHARS = 500
_SHORT_CHARS = 200  # too short for density to matter beside the framing

_CLASSES = bytes(
    ord(
        "a" if char in string.ascii_lowercase
        else "A" if char in string.ascii_uppercase
        else "0" if char in string.digits
        else "\n" if char == "\n"
        else " " if char == " "
        else "." if char.isascii()
        else "*"
    )
    for char in map(chr, range(256))
)  # fmt: skip


def weigh(text: str) -> int:
    """Return the finer estimate of a block of text, framing included."""
    if len(text) < _SHORT_CHARS and text.isascii():
        return FRAMING + len(text) // 4
    share, counts = features(text)
    return FRAMING + int(sum(map(float.__mul__, COEFFICIENTS, counts)) / share)


def features(text: str) -> tuple[float, tuple[int, ...]]:
    """Return the share of the text that was sampled, and the FEATURES counted in that sample."""
    sample = text
    if len(text) > _SAMPLE_PARTS * _PART_CHARS:
        step = len(text) // _SAMPLE_PARTS
        starts = range((step - _PART_CHARS) // 2, len(text), step)[:_SAMPLE_PARTS]
        sample = "".join([text[start : start + _PART_CHARS] for start in starts])
    count = sample.encode("utf-8", "replace").translate(_CLASSES).count
    return len(sample) / len(text), (
        count(97),
        count(65),
        count(b"a ") + count(b"a."),
        count(48),
        count(b"0a") + count(b"a0"),
        count(46),
        count(32),
        count(10),
        count(42),
    )
