"""The errors that carrycost raises on purpose. Anything else is a bug."""

from __future__ import annotations


class CarrycostError(Exception):
    """The base of every error that carrycost raises on purpose."""


class InputError(CarrycostError, ValueError):
    """Bad usage or input. Each fault names the file, the place and the remedy."""

    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(self.faults)


class NoLogsError(InputError):
    """No agent's log is in any of the places that were searched."""


class MissingExtraError(CarrycostError, ImportError):
    """A feature needs packages that the base install leaves out."""

    def __init__(self, extra: str, feature: str) -> None:
        super().__init__(extra, feature)
        self.extra = extra
        self.feature = feature

    def __str__(self) -> str:
        return (
            f"{self.feature} needs the '{self.extra}' extra; "
            f'in your clone of carrycost run: pip install ".[{self.extra}]"'
        )


def require_one_of(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}; use one of {', '.join(choices)}")


def require_keywords(given: set[str], allowed: frozenset[str]) -> None:
    """A function that takes `**options` refuses an unknown one as Python would."""
    if unknown := given - allowed:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
