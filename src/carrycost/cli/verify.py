import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from carrycost.cli.log_flags import Logs, log_flags
from carrycost.cli.output import EXIT_FAILED_CHECK, json_option, pasteable, print_json, warn
from carrycost.errors import InputError, NoLogsError

if TYPE_CHECKING:
    from carrycost.replace.verify.conditions import Verification


@click.command("verify")
@click.option("--source", metavar="ID", help="A row of `profile`.  [default: the top bulk source]")
@click.option("--sample", type=click.Path(dir_okay=False), help="Measure on this file too.")
@click.option("--encoding", default="utf-8", show_default=True, help="The sample's encoding.")
@click.option(
    "--model",
    metavar="NAME",
    help="Price the sample at this model's rates.  [default: claude-sonnet-4-6]",
)
@click.option(
    "--requests", type=int, metavar="N", help="Price it as carried by N requests.  [default: 50]"
)
@click.option(
    "--rules",
    "rule_files",
    metavar="FILE",
    multiple=True,
    help="Look for the rule here.  [default: the rule files of the source's project]",
)
@log_flags
@json_option
def command(logs: Logs, as_json: bool, **flags: Any) -> None:
    """Check what applied changes saved, and that a digest is finished.

    Exits 1 if a change of `apply` lost money or did not take effect. With no such change, or with
    --source, --sample, --rules, a rule or a hook, it also exits 1 unless the source was listed by
    measurement, before and after were measured, a ratio check that can fail guards the digest, and
    a rule in the source's project, or a hook, sends bulk reading to it.
    """
    from carrycost.advice.changes.verify import verify

    given = {name: value for name, value in flags.items() if value is not None}
    try:
        with logs.options() as options:
            result = verify(logs.paths, **given, **options)
    except NoLogsError as error:
        raise InputError(*error.faults, "to measure a data file, pass it as --sample") from None
    warn(result.warnings)
    if as_json:
        print_json(result)
    else:
        from carrycost.advice.changes.text import print_checks
        from carrycost.replace.verify.text import print_verification

        if result.changes:
            print_checks(result.changes)
            click.echo(nl=result.checks_digest)
        if result.checks_digest:
            print_verification(result, _rule_command(result, flags["rule_files"]))
    if not result.passed:
        raise click.exceptions.Exit(EXIT_FAILED_CHECK)


def _rule_command(result: "Verification", files: tuple[str, ...]) -> str | None:
    """Return the command that writes the rule with these figures, if only the rule is missing."""
    passed = {condition.name: condition.passed for condition in result.conditions}
    sizes = result.sample or result.digest
    if passed["ruled"] or not passed["measured"]:
        return None
    files = files or _files_in_project(result)
    if not sizes:
        return pasteable("rule", *files, "--sample", "FILE", "--write")
    name = result.sample.path if result.sample else result.source and result.source.name
    figures = ["--before", str(sizes.tokens_before), "--after", str(sizes.tokens_after)]
    figures += "--measured-on", str(name)
    return pasteable("rule", *files, *figures, "--write")


def _files_in_project(result: "Verification") -> tuple[str, ...]:
    """Name the rule file where `rule` would not find it from the working directory."""
    from carrycost.agents.registry import agent_of
    from carrycost.replace.rule.places import project_folders
    from carrycost.replace.rule.write import default_files

    if own := [rule.path for rule in result.rules if rule.counts]:
        return tuple(own) if any(map(os.path.isabs, own)) else ()
    agent, folders = agent_of(result.agent or ""), project_folders(result.project or "")
    if folders and Path.cwd().resolve() not in folders:
        return tuple(map(str, default_files(folders[-1], agent)))
    if not folders and result.project and not all(rule.in_project for rule in result.rules):
        return tuple(map(str, default_files(Path(result.project), agent)))
    files = default_files(Path(), agent)
    return () if set(files) <= set(default_files(Path())) else tuple(map(str, files))
