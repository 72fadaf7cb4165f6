from typing import Any

import click

from carrycost.cli.log_flags import filter_flags
from carrycost.cli.output import json_option, print_json, warn


@click.group("store")
def command() -> None:
    """Manage the history that outlives the agents' logs."""


@command.command("status")
@json_option
def status(as_json: bool) -> None:
    """Show where the store is and what it holds."""
    from carrycost.jobs.store import store_status

    state = store_status()
    if as_json:
        print_json(state)
    else:
        from carrycost.reports.store import print_state
        from carrycost.reports.terminal import Terminal

        print_state(Terminal(), state)


@command.command("forget")
@filter_flags
@click.option("--all", "everything", is_flag=True, help="The whole history.")
@click.option("--dry-run", is_flag=True, help="Only say how much would go.")
@json_option
def forget(as_json: bool, dry_run: bool, **filters: Any) -> None:
    """Erase a project or a period from the store.

    No log is touched, so one that still exists is read again by the next run.
    """
    from carrycost.jobs.store import forget
    from carrycost.reports.store import print_forgotten

    forgotten = forget(write=not dry_run, **filters)
    warn(forgotten.warnings)
    if as_json:
        print_json(forgotten)
    else:
        print_forgotten(forgotten)
