"""The [digest] section: how long a digest is, and how long the full data is kept."""

from typing import NamedTuple

from carrycost.settings.layers import load


class DigestSettings(NamedTuple):
    max_chars: int = 6000
    item_cap: int = 200
    latest: int = 10
    min_chars: int = 2000  # anything shorter passes unchanged
    keep_days: int = 14  # long enough for a resumed session to find its files
    keep_mb: int = 500


def digest_settings(folder: str | None = None) -> DigestSettings:
    return load("digest", DigestSettings(), folder)
