from typing import Any

import click

from carrycost.cli.log_flags import Logs, log_flags
from carrycost.cli.output import format_option, print_json, warn

_GROUPS = ("day", "week", "month", "session", "project", "branch", "model", "person")


@click.command("usage")
@click.option(
    "--by",
    type=click.Choice(_GROUPS, False),
    default="day",
    show_default=True,
    help="What to group by.",
)
@log_flags
@format_option("csv", "markdown")
def command(logs: Logs, output_format: str, by: Any) -> None:
    """Show billed tokens, cost and the cache read ratio."""
    from carrycost.jobs.usage import usage
    from carrycost.reports.table import markdown_table
    from carrycost.reports.terminal import Terminal
    from carrycost.reports.usage import usage_csv, usage_table

    with logs.options() as options:
        report = usage(logs.paths, by=by, **options)
    warn(report.warnings)
    if output_format == "json":
        print_json(report)
    elif output_format == "csv":
        click.echo(usage_csv(report), nl=False)
    elif output_format == "markdown":
        click.echo(markdown_table(usage_table(report)))
    else:
        Terminal().table(usage_table(report))
