"""Whether the digest states the known answers about the real files (their expected.json)."""

import json
from typing import NamedTuple

from carrycost.digest import Query, digest_file

# By file and fact: what one line of the digest must hold, filled in from the known answer, and
# the drill-down that answers it if the default digest may not.
_RECORDS = ["] {0} records ("], None
_RANGE = ["Time (", ": {first} to {last}"], None
_NEWEST = ["| {created_at} | {number} |", "{title}"], None


def _top(field):
    return [f"{field}: ", "{value} ({count})"], None


_WORDING = {
    "slack.json": {
        "top_user": _top("user"),
        "top_subtype": _top("subtype"),
        "newest": (["{ts}", "{bot_id}"], Query(limit=1, fields=("ts", "bot_id", "text"))),
    },
    "covid_ja.csv": {
        "distinct_prefectures": (["prefectureNameJ: {0} distinct"], None),
        "max_tested_positive": (["max {testedPositive} at", "{day} {prefectureNameJ}"], None),
        "deaths_on_last_day": (["deaths: sum {0},"], Query(since="2021-01-30", sum="deaths")),
    },
    "mongod.ndjson": {
        "top_message": _top("msg"),
        "severities": (["s: I ({I}), W ({W})"], None),
        "slowest": (["attr.durationMillis: ", "max {durationMillis} at", "{time} {msg}"], None),
    },
    "apis.md": {
        "categories": (["section: {0} distinct"], None),
        "top_category": _top("section"),
        "top_auth": _top("Auth"),
        "without_https": (["HTTPS: ", "No ({0})"], None),
    },
    "grippeweb.tsv": {
        "top_region": _top("Region"),
        "sum_meldungen": (["Meldungen: sum {0},"], None),
        "max_inzidenz": (
            ["max {Inzidenz} at", "{Kalenderwoche} {Saison} {Erkrankung} {Altersgruppe} {Region}"],
            None,
        ),
    },
    "vienna_buildings.csv": {
        "top_street": _top("STR.1920s"),
        "top_floors": _top("FLOORS.1920s"),
        "sum_area": (["AREA.1920s: sum {0},"], None),
        "empty_area": (["AREA.1920s: ", "; {0} empty"], None),
    },
    "playlist_page.json": {
        "paging": (["total={total}", "limit={limit}", "offset={offset}", "next=null"], None),
        "sum_duration": (["track.duration_ms: sum {0},"], None),
        "longest": (["max {duration_ms} at", "{name}"], None),
        "top_album_type": _top("track.album.album_type"),
    },
    "github_search_page.json": {
        "paging": (["total_count={total_count}", "incomplete_results=false"], None),
        "top_author": _top("user.login"),
        "newest": _NEWEST,
    },
    "github_issues.json": {
        "top_author": _top("user.login"),
        "newest": _NEWEST,
        "sum_comments": (["comments: sum {0},"], None),
    },
}


class KnownFact(NamedTuple):
    name: str
    in_default: bool
    in_drill_down: bool


def known_facts(folder):
    for file, about in json.loads((folder / "expected.json").read_text("utf-8")).items():
        default = digest_file(folder / file).text
        wording = {"records": _RECORDS, "time_range": _RANGE, **_WORDING[file]}
        for fact in about["facts"]:
            (parts, query), answer = wording[fact["id"]], fact["answer"]
            parts = [p.format(answer, **answer if isinstance(answer, dict) else {}) for p in parts]
            drilled = digest_file(folder / file, query=query).text if query else ""
            yield KnownFact(f"{file}: {fact['id']}", _says(default, parts), _says(drilled, parts))


def _says(text, parts):
    return any(all(part in line for part in parts) for line in text.splitlines())
