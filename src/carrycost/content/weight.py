"""The finer estimator. It only splits a billed number among items that arrived side by side.

A tokenizer spends few tokens on letters and many on digits, punctuation and changes of case,
so a CSV is about twice as dense as prose. `benchmarks/estimator.py` fits and checks the model.
"""

import string
from zlib import adler32

FEATURES = (
    "small letters",
    "capitals",
    "digits",
    "marks",
    "spaces",
    "line breaks",
    "bytes outside ASCII",
    "letters after a digit",
    "numbers after a mark",
    "marks after a letter",
)
# Tokens per feature, on the scale of the plain estimate.
COEFFICIENTS = (0.174, 0.559, 0.266, 0.375, 0.117, 0.553, 0.393, 1.09, 1.252, 0.275)
FRAMING = 12  # what a provider adds around each block

_PART_CHARS = 300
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
_PATTERNS = (*b"aA0. \n*", b"0a", b".0", b"a.")  # FEATURES, spelled in those classes


# Each byte's cost in 64ths of a token. Adler-32 then adds up a sample's bytes in one pass.
_SINGLES = dict(zip(_PATTERNS[:7], COEFFICIENTS, strict=False))
_BYTE_COSTS = bytes(round(64 * _SINGLES[kind]) for kind in _CLASSES)
_PAIRS = tuple(zip(_PATTERNS[7:], COEFFICIENTS[7:], strict=True))
_SUMMABLE_BYTES = 65_520 // max(_BYTE_COSTS)  # the checksum's sum wraps beyond this


def weigh(text: str) -> int:
    """Return the finer estimate of a block of text, framing included."""
    if len(text) < _SHORT_CHARS and text.isascii():
        return FRAMING + len(text) // 4
    share, sample = _sample(text)
    tokens = (adler32(sample.translate(_BYTE_COSTS), 0) & 0xFFFF) / 64
    classes = sample.translate(_CLASSES)
    for pair, coefficient in _PAIRS:
        tokens += coefficient * classes.count(pair)
    return FRAMING + int(tokens / share)


def features(text: str) -> tuple[float, tuple[int, ...]]:
    """Return the share of the text that was sampled, and the FEATURES counted in that sample."""
    share, sample = _sample(text)
    return share, tuple(map(sample.translate(_CLASSES).count, _PATTERNS))


def _sample(text: str) -> tuple[float, bytes]:
    sample = text
    if len(text) > 3 * _PART_CHARS:  # the middle of each third
        step = len(text) // 3
        first = (step - _PART_CHARS) // 2
        last = first + _PART_CHARS
        sample = text[first:last] + text[first + step : last + step] + text[-last:][:_PART_CHARS]
    data = sample.encode("utf-8", "replace")
    kept = data[:_SUMMABLE_BYTES]
    return len(sample) / len(text) * len(kept) / len(data), kept
