"""Everything that the HTML report shows, gathered from an open history."""

from datetime import datetime, timedelta
from functools import partial

from msgspec import Struct, structs

from carrycost.advice.advise import advice_of
from carrycost.advice.changes.check import check_changes
from carrycost.advice.changes.result import ChangeCheck
from carrycost.advice.diff import change_events
from carrycost.advice.result import Advice
from carrycost.advice.survey import facts_of
from carrycost.attribution.diff.compare import diff_of
from carrycost.attribution.diff.result import Diff, Event
from carrycost.attribution.evidence import largest, samples
from carrycost.attribution.misses.report import MissReport, misses_of
from carrycost.attribution.profile import profile_of
from carrycost.attribution.ranking import Profile, Source, key_of
from carrycost.attribution.sources import source_key
from carrycost.attribution.texts import texts_of
from carrycost.content.printable import printable
from carrycost.content.since_until import moment
from carrycost.errors import InputError
from carrycost.history.history import History
from carrycost.history.projects import project_name
from carrycost.html_report.bands import ThreadChart, costliest_threads
from carrycost.html_report.groups import Groups, groups_of
from carrycost.model.grouping import Origin
from carrycost.tasks.summary import TaskReport

_EXCERPTS = 25
_EXCERPT_CHARS = 600


class Overview(Struct, frozen=True, kw_only=True):
    profile: Profile  # with every source
    filters: dict[str, str]  # by the flag's name
    has_own_prices: bool
    diff: Diff | None
    why_no_diff: str
    groups: Groups
    changes: list[ChangeCheck]
    advice: Advice
    threads: list[ThreadChart]
    misses: MissReport  # by cause and by gap, without the list of them
    tasks: TaskReport | None
    excerpts: dict[str, str]  # by source id
    redacted: bool = False


def overview_of(
    history: History, agent: str | None, tasks: TaskReport | None, excerpts: bool
) -> Overview:
    facts = facts_of(history)
    whole = facts.tally(history)
    profile = profile_of(history, whole)
    if not profile.sessions:
        raise InputError("no request matches: the logs hold none, or the filters leave none")
    groups, events = groups_of(history), change_events(history)
    diff, why_no_diff = _compared(history, profile, groups, events)
    return Overview(
        profile=structs.replace(profile, warnings=[*whole.meter.warnings(), *_gaps(history)]),
        filters=_filters(history, agent),
        has_own_prices=bool(history.prices.own),
        diff=diff,
        why_no_diff=why_no_diff,
        groups=groups,
        changes=_changes(history, agent, events),
        advice=advice_of(history, facts),
        threads=costliest_threads(history),
        misses=misses_of(history, listed=False),
        tasks=tasks,
        excerpts=_excerpts(history, profile.sources[:_EXCERPTS]) if excerpts else {},
    )


def _gaps(history: History) -> list[str]:
    """The history's own warnings name paths, which stay out of a page that is sent on."""
    notes = []
    if history.store and set(history.store.losses) & set(history.found.unreadable):
        notes.append("damage to the store has cost some history, so totals are a lower bound")
    elif history.has_gaps:
        notes.append("a log could not be read, so totals are a lower bound")
    if history.unchecked_exports:
        notes.append("exports of version 1 have no checksum, so they were not checked for damage")
    return notes


def _filters(history: History, agent: str | None) -> dict[str, str]:
    """Times are written out, since `7d` means another week to a later reader."""

    def written(time: int | None, whole_day: str) -> str:
        when = moment(time or 0, history.zone)
        return f"{when:%Y-%m-%d %H:%M}".removesuffix(whole_day) if when else ""

    chosen = history.selection
    filters = {
        "person": chosen.person,
        "project": project_name(chosen.project_folder) or chosen.project,
        "agent": agent or "",
        "session": chosen.session,
        "since": written(chosen.start, " 00:00"),
        "until": written(chosen.end and chosen.end - 1, " 23:59"),
    }
    return {name: value for name, value in filters.items() if value}


def _compared(
    history: History, profile: Profile, groups: Groups, events: list[Event]
) -> tuple[Diff | None, str]:
    """Compare the page's period, or else its last 30 days, with the one before; or say why not."""
    if history.selection.session or not (profile.last and profile.totals.cost):
        return None, ""
    by: Origin = "person" if len(groups["person"]) > 1 else "project"
    last = profile.last.date()
    # A comparison leaves today out as unfinished. Any other last day is whole.
    today = last if last == datetime.now(history.zone).date() else last + timedelta(1)
    try:
        return diff_of(history, by=by, changes=events, today=today), ""
    except InputError as error:
        return None, error.faults[0].partition(";")[0]  # the remedy is about the flags of `diff`


def _changes(history: History, agent: str | None, events: list[Event]) -> list[ChangeCheck]:
    """Leave out the changes to other projects and agents, and those made after the period."""
    titles, end = {event.name for event in events}, history.selection.end
    return [
        check
        for check in check_changes(history, agent)
        if (check.sessions or check.title in titles)
        and not (end and check.applied.timestamp() * 1000 >= end)
    ]


def _excerpts(history: History, sources: list[Source]) -> dict[str, str]:
    """Return the start of each source's largest occurrence."""
    ids = {key_of(source): source.id for source in sources}
    found = largest([one for part in history.map(partial(samples, keys=set(ids))) for one in part])
    texts = texts_of(found, history.read_options)
    return {
        ids[source_key(one.item)]: printable(text.text[:_EXCERPT_CHARS])
        for one, text in zip(found, texts, strict=True)
        if not isinstance(text, str)
    }
