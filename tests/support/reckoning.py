"""Profile a few written logs and look rows up by name."""

from pathlib import Path

import carrycost


def profile_of(*logs, **options):
    folder = Path.cwd() / "logs"
    for log in logs:
        log.save(folder)
    return carrycost.profile(folder, **options)


def rows(profile):
    by_name = {source.name: source for source in profile.sources}
    assert len(by_name) == len(profile.sources)
    return by_name


def buckets(totals):
    return (
        totals.requests,
        totals.uncached_input,
        totals.cache_write,
        totals.cache_read,
        totals.output,
    )
