"""The [memory] section: the two models that write memory."""

from typing import NamedTuple

from carrycost.settings.layers import load


class MemorySettings(NamedTuple):
    summary_model: str = ""  # by default a cheap model of the client's provider
    episode_model: str = ""  # by default a strong one


def memory_settings(folder: str | None = None) -> MemorySettings:
    return load("memory", MemorySettings(), folder)
