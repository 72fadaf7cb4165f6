"""Rank one user's episodes for a message, by BM25. No other user's text has any influence."""

from collections.abc import Sequence
from math import log

from carrycost.memory.terms import WORD, term_counts, term_weights

_SATURATION = 1.2  # BM25's usual k1 and b
_LENGTH_WEIGHT = 0.75
# Recalled text is paid for at the uncached rate, so a match far below the best is left out.
_SHARE_OF_BEST = 0.3
_MESSAGE_ENDS = 4_000  # characters; in a long paste, the question comes first or last


def relevant(message: str, texts: Sequence[str]) -> list[int]:
    """Return the indexes of the texts that bear on the message, best first; earlier wins a tie."""
    if len(message) > 2 * _MESSAGE_ENDS:
        message = f"{message[:_MESSAGE_ENDS]} {message[-_MESSAGE_ENDS:]}"
    asked = term_weights(message) if texts else {}
    if not asked:
        return []
    counts = [term_counts(text) for text in texts]
    lengths = [found.total() for found in counts]
    mean_length = max(1, sum(lengths)) / len(texts)
    holders: dict[str, list[int]] = {}
    for index, found in enumerate(counts):
        for term in asked.keys() & found.keys():
            holders.setdefault(term, []).append(index)
    scores, evidence = [0.0] * len(texts), [0.0] * len(texts)
    for term, indexes in sorted(holders.items()):
        rarity = log(1 + (len(texts) - len(indexes) + 0.5) / (len(indexes) + 0.5))
        for index in indexes:
            count = counts[index][term]
            length = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * lengths[index] / mean_length
            scores[index] += asked[term] * rarity * count / (count + _SATURATION * length)
            evidence[index] += asked[term]
    matches = [index for index in range(len(texts)) if evidence[index] >= WORD]
    matches.sort(key=lambda index: -scores[index])
    return [index for index in matches if scores[index] >= _SHARE_OF_BEST * scores[matches[0]]]
