import pytest


@pytest.fixture
def saved(home):
    """Save Claude Code logs, and return their folder."""

    def save(*logs, name="logs"):
        for log in logs:
            log.save(home / name)
        return home / name

    return save
