"""The page's text and figures, put into its template."""

import re
from base64 import b64encode
from decimal import Decimal
from hashlib import sha256
from importlib.resources import files
from itertools import accumulate

from jinja2 import BytecodeCache, DictLoader, Environment, StrictUndefined
from jinja2 import __version__ as jinja_version
from jinja2.bccache import Bucket

from carrycost import __version__
from carrycost.advice.changes.text import checks_headline
from carrycost.advice.text import headline as advice_headline
from carrycost.advice.text import title_of
from carrycost.attribution.diff.text import findings
from carrycost.attribution.profile_text import total_cost
from carrycost.attribution.ranking import Profile
from carrycost.content.printable import one_line, printable
from carrycost.display.figures import bounded, counted, money, percent, tokens
from carrycost.history import cache
from carrycost.html_report import tables
from carrycost.html_report.charts import COLUMNS, NAME_CHARS, chart_data, node_figure, node_value
from carrycost.html_report.cost_tree import SOURCES_NAMED, CostNode, cost_tree, part_nodes
from carrycost.html_report.overview import Overview
from carrycost.tasks.summary_text import what_a_task_is

Figure = tuple[str, str, str]  # name, value, aside
# A flag, a date or another word with a hyphen, if it is short enough for a phone's line.
_HYPHENATED = re.compile(r"(?<![\w-])(?=[\w-]{2,28}(?![\w-]))(\w*-[\w-]*)")


class _CompiledTemplates(BytecodeCache):
    """Compiling the template takes longer than filling it in."""

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(cache.recall("templates", self._key()) or b"")

    def dump_bytecode(self, bucket: Bucket) -> None:
        cache.remember("templates", self._key(), bucket.bytecode_to_string())

    def _key(self) -> str:
        return f"{cache.code_stamp()} {jinja_version}"


def report_html(overview: Overview, *, keep: bool = False) -> str:
    """With `keep`, the compiled template is kept in the cache."""
    template, style, script = (
        files(__package__).joinpath(f"report.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    environment = Environment(
        loader=DictLoader({"report": template}),
        bytecode_cache=_CompiledTemplates() if keep else None,
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(money=money, percent=percent, around_hyphenated=_HYPHENATED.split)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    profile, diff, tree = overview.profile, overview.diff, cost_tree(overview.profile.sources)
    return environment.get_template("report").render(
        # Only our own script and style may run, and nothing may be fetched.
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}",
        style=style,
        script=script,
        headline=f"{total_cost(profile.totals)} in {counted(profile.sessions, 'session')}",
        span=_span(profile),
        basis=_basis(overview),
        filters=[
            f"{name} {one_line(value, NAME_CHARS)}" for name, value in overview.filters.items()
        ],
        marks=_marks(profile),
        figures=_figures(overview),
        parts=_parts(profile, tree),
        diff=diff,
        why_no_diff=overview.why_no_diff,
        causes=diff and tables.causes(diff),
        findings=diff and list(findings(diff)),
        movers=diff and tables.movers(diff),
        origins=tables.origins(overview.groups, bool(profile.totals.cost)),
        changes_headline=checks_headline(overview.changes),
        changes=tables.changes(overview.changes),
        advice=overview.advice,
        advice_headline=advice_headline(overview.advice),
        recommendations=sorted(
            overview.advice.recommendations, key=lambda one: (one.changes_answers, -one.saving)
        ),
        title_of=title_of,
        misses=tables.misses(overview.misses),
        what_a_task_is=overview.tasks and what_a_task_is(overview.tasks.by),
        task_figures=_task_figures(overview),
        columns=COLUMNS,
        data=chart_data(overview, tree),
        notes=_notes(overview),
    )


def _printable(value: object) -> object:
    """Clean each plain text. Markup is left alone: it is made of cleaned text, or is JSON."""
    return printable(value) if type(value) is str else value


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _span(profile: Profile) -> str:
    days = dict.fromkeys(f"{day:%Y-%m-%d}" for day in (profile.first, profile.last) if day)
    return f"Requests {'from' if len(days) > 1 else 'on'} {' to '.join(days)}. " if days else ""


def _basis(overview: Overview) -> str:
    if overview.profile.totals.cost is None:
        return ""
    if overview.has_own_prices:
        return "At your own rates where you gave them, and otherwise at API prices."
    return "At API prices; on a subscription, what the API would have charged."


def _marks(profile: Profile) -> list[str]:
    """Explain the marks on figures, if the page has any."""
    bound = "≥ marks a lower bound, and ? an unknown cost; the notes at the end say why."
    estimate = "~ marks tokens that are estimated from the text, because the log has no usage."
    totals = profile.totals
    return [bound] * (not totals.complete and bool(totals.cost)) + [estimate] * bool(
        totals.requests_without_usage
    )


def _figures(overview: Overview) -> list[Figure]:
    totals, misses = overview.profile.totals, overview.misses
    figures = [("Requests", f"{totals.requests + totals.requests_without_usage:,}", "")]
    if totals.requests:
        sent = totals.uncached_input + totals.cache_write + totals.cache_read
        figures += [
            ("Input tokens", tokens(sent), ""),
            ("Output tokens", tokens(totals.output), ""),
            ("Read from cache", percent(totals.cache_read_ratio), ""),
        ]
    if totals.cost:
        figures.append(("Lost to misses", money(misses.excess_cost), percent(misses.excess_share)))
    return figures


def _parts(profile: Profile, tree: CostNode) -> list[dict[str, object]]:
    priced, parts = bool(profile.totals.cost), part_nodes(tree)
    whole = node_value(tree, priced) or 1
    shares = [node_value(part, priced) / whole for part in parts]
    return [
        {
            "part": part.name,
            "name": part.name.replace("_", " "),
            "figure": f"{node_figure(part, priced)} · {percent(share)}",
            "start": round(end - share, 6),
            "share": round(share, 6),
        }
        for part, share, end in zip(parts, shares, accumulate(shares), strict=True)
        if share
    ]


def _task_figures(overview: Overview) -> list[Figure]:
    if (tasks := overview.tasks) is None:
        return []
    each = bounded(money(tasks.cost_per_accepted), tasks.complete) if tasks.accepted else "none"
    figures = [
        ("Per accepted task", each, ""),
        (
            "Accepted",
            f"{tasks.accepted:,} of {tasks.accepted + tasks.rejected:,}",
            percent(tasks.acceptance_rate, 0),
        ),
        ("All work", bounded(money(tasks.work_cost), tasks.complete), ""),
        ("Rejected work", money(tasks.rejected_cost), ""),
    ]
    if tasks.pending:
        figures.append(
            ("No verdict yet", money(tasks.pending_cost), counted(tasks.pending, "task"))
        )
    return figures


def _notes(overview: Overview) -> list[str]:
    profile = overview.profile
    notes = [f"Note: {warning}." for warning in profile.warnings]
    if omitted := profile.sources[SOURCES_NAMED:]:
        cost = money(sum((source.cost or Decimal(0) for source in omitted), Decimal(0)))
        notes.append(
            f"The table leaves out the {len(omitted):,} smallest sources, {cost} together. "
            "The charts include them."
        )
    holds = "excerpts of message text" if overview.excerpts else "no message text"
    hidden = " Names and signatures are hidden." * overview.redacted
    return [*notes, f"Written by carrycost {__version__}. This file holds {holds}.{hidden}"]
