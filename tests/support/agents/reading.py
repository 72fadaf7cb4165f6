"""Profile the logs that were written, from the scratch home."""

from pathlib import Path

import carrycost
from tests.support.reckoning import rows


def profile(*logs, **options):
    for log in logs:
        log.save(Path.home())
    return carrycost.profile(Path.home(), **options)


def sizes(*logs, **options):
    """Return (count, tokens, amplified tokens) by the name of each source."""
    found = rows(profile(*logs, **options))
    return {name: (one.count, one.tokens, one.amplified_tokens) for name, one in found.items()}
