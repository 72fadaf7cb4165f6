"""Is the replacement of a bulk source finished, and does the agent use it?"""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from carrycost.agents.description import Agent
from carrycost.agents.registry import agent_of
from carrycost.agents.signature import mcp_server
from carrycost.attribution.digests.saving import DigestSaving
from carrycost.attribution.digests.trial import price_digest
from carrycost.attribution.explain import occurrences_of, pick_source
from carrycost.attribution.profile import tally_of
from carrycost.attribution.ranking import Source, key_of, rank
from carrycost.attribution.sources import PricedItem, costliest_first
from carrycost.attribution.texts import log_stamps, texts_of
from carrycost.content.estimate import estimate_tokens
from carrycost.content.shape import bulk_shape
from carrycost.digest import ratio
from carrycost.digest.summarise import as_printed
from carrycost.history.history import (
    History,
    PathName,
)
from carrycost.history.store.remembered import remembered
from carrycost.history.store.results import local_zone
from carrycost.model.money import dollars
from carrycost.model.usage import Usage
from carrycost.pricing.book import PriceBook
from carrycost.replace.hook.proposal import replaced_share
from carrycost.replace.hook.settings_file import HookedClient
from carrycost.replace.hook.status import hook_places
from carrycost.replace.rule.places import governs, project_folders, reads
from carrycost.replace.rule.write import find_rules
from carrycost.replace.savings.balance import HookSavings
from carrycost.replace.savings.matching import savings_of
from carrycost.replace.verify import conditions as checks
from carrycost.replace.verify.adoption import Adoption, Seen, adoption, candidates
from carrycost.replace.verify.conditions import RatioCheck, RuleLine, SampleSaving, Verification
from carrycost.settings.hook import hook_settings
from carrycost.settings.sections import digest_settings

_DIGESTED_RESULTS, _TRIED_RESULTS = 1000, 10


class Sample(NamedTuple):
    """A data file, to be priced as if `requests` to `model` carried it."""

    path: str
    text: str
    model: str
    requests: int


def verify_digest(
    history: History, source: str | None, sample: Sample | None, files: list[PathName]
) -> Verification:
    """Check the four conditions of a finished replacement: listed, measured, guarded and ruled."""
    whole = tally_of(history)
    sources = rank(whole, "source", "cost")
    row = (
        pick_source(source, sources) if source else _costliest_bulk(sources, sample and sample.text)
    )
    saving = used = on_sample = None
    found = occurrences_of(history, row) if row else []
    project = _costliest(found, lambda one: one.project)
    agent = agent_of(_costliest(found, lambda one: one.agent))
    rules = _rules(files, project, found, agent)
    if row:
        saving = price_digest(row.id, found, history, most=_DIGESTED_RESULTS)
        used = _adoption(history, row, found, [rule for rule in rules if rule.counts])
    if sample:
        on_sample = _sample(*sample, history.prices)
    hook = savings_of(history)
    replacer = _at_work(row, hook, used) or _installed(history, project, found, agent)
    warnings = [*history.warnings(), *whole.meter.warnings(), *(hook.warnings if hook else ())]
    if on_sample and on_sample.cost_before is None:
        warnings.append(f"no price for --model {on_sample.model}; give its rates with --prices")
    check = remembered(
        "ratio", digest_settings(), RatioCheck, _ratio_check, keep=bool(history.store)
    )
    conditions = [
        checks.listed(row, sources, hook),
        checks.measured(saving, on_sample, hook),
        checks.guarded(check),
        checks.ruled(
            rules, project, agent.title, _measurements(saving, on_sample, found), replacer
        ),
    ]
    passed = all(condition.passed for condition in conditions)
    notes = []
    if saving and not (used and used.digests):
        times = (
            max((one.time for one in found), default=0),
            whole.meter.last,
            int(time.time() * 1000),
        )
        notes = checks.not_worth_it(saving, whole.meter.totals().cost, *times)
    return Verification(
        passed=passed,
        conditions=conditions,
        source=row,
        digest=saving,
        sample=on_sample,
        ratio=check,
        rules=rules,
        adoption=used,
        hook=hook,
        warnings=warnings,
        notes=notes,
        project=project or None,
        agent=agent.name or None,
    )


def _costliest_bulk(sources: list[Source], sample: str | None) -> Source | None:
    """Prefer a source of the sample's shape."""
    bulk, shape = [source for source in sources if source.bulk], bulk_shape(sample or "")
    return min(bulk, key=lambda source: source.bulk != shape, default=None)


def _costliest(found: list[PricedItem], key: Callable[[PricedItem], str]) -> str:
    costs = Counter[str]()
    for one in found:
        costs[key(one)] += one.cost or one.amplified
    return max(costs, key=costs.__getitem__, default="")


def _rules(
    files: list[PathName], project: str, found: list[PricedItem], agent: Agent
) -> list[RuleLine]:
    folders = [Path(), *(project_folders(project) if not files else ())]
    lines = {one.path.resolve(): one for at in reversed(folders) for one in find_rules(at, files)}
    logs = {one.paths[0] for one in found}
    return [
        RuleLine(
            path=str(path),
            line=line,
            tokens_before=figures and figures.before,
            tokens_after=figures and figures.after,
            in_project=governs(path, project, logs, is_named=bool(files)),
            is_read=reads(agent, path),
        )
        for path, line, figures in lines.values()
    ]


def _measurements(
    saving: DigestSaving | None, sample: SampleSaving | None, found: list[PricedItem]
) -> list[tuple[int, int]]:
    """A rule may quote the sample, all the results, or one of them, whose digest is as long."""
    sizes = [(sample.tokens_before, sample.tokens_after)] if sample else []
    if saving and saving.measured:
        sizes.append((saving.tokens_before, saving.tokens_after))
        sizes += [(one.item.estimate, saving.tokens_after // saving.results) for one in found]
    return sizes


def _at_work(source: Source | None, hook: HookSavings | None, used: Adoption | None) -> str | None:
    """The logs show that the hook or the proxy replaces most of this source's results."""
    if not hook or (used and used.old_calls > used.digests):
        return None
    tool = (source.tool or "") if source else ""
    for one in hook.sources:
        is_its_tool = mcp_server(tool) and tool.endswith("__" + one.source.partition(":")[2])
        if not one.observed and (not source or is_its_tool or one.source == source.signature):
            return f"the {one.by} has replaced {one.results:,} of the results of {one.source}"
    return None


def _installed(history: History, project: str, found: list[PricedItem], agent: Agent) -> str | None:
    """The hook is set up for the source's agent and project, and would replace most of it."""
    if not (client := HookedClient.of(agent.name)):
        return None
    folder = next(iter(project_folders(project)), Path.cwd())
    places, problems = hook_places(client, folder)
    if problems or not places or (settings := hook_settings(str(folder))).mode != "replace":
        return None
    tried = costliest_first([one for one in found if one.agent == agent.name])[:_TRIED_RESULTS]
    share = replaced_share(tried, texts_of(tried, history.read_options), settings)
    return f"the hook in {places[0].path} replaces it" if 2 * share > 1 else None


def _ratio_check() -> RatioCheck:
    settings = digest_settings()
    capped = ratio.measure(lambda text: as_printed(text, settings).text)
    return RatioCheck(
        tokens=capped.before,
        capped=capped.after,
        uncapped=ratio.measure(ratio.uncapped).after,
        max_ratio=ratio.MAX_RATIO,
    )


def _sample(path: str, text: str, model: str, requests: int, prices: PriceBook) -> SampleSaving:
    before, after = estimate_tokens(text), estimate_tokens(as_printed(text, digest_settings()).text)
    costs = []
    for tokens in (before, after):
        written = prices.cost(model, 0, Usage(cache_write=tokens))
        read = prices.cost(model, 0, Usage(cache_read=tokens))
        is_priced = written is not None and read is not None
        costs.append(dollars((written or 0) + (read or 0) * (requests - 1)) if is_priced else None)
    return SampleSaving(
        path=path,
        tokens_before=before,
        tokens_after=after,
        model=model,
        requests=requests,
        cost_before=costs[0],
        cost_after=costs[1],
    )


def _adoption(
    history: History, source: Source, old: list[PricedItem], rules: list[RuleLine]
) -> Adoption | None:
    key = key_of(source)
    parts = history.map(partial(candidates, key=key), cache=True)
    found = costliest_first([one for part in parts for one in part])
    ruled_at = min((Path(rule.path).stat().st_mtime_ns // 10**6 for rule in rules), default=None)

    def from_texts() -> list[Adoption]:
        pairs = zip(found, texts_of(found, history.read_options), strict=True)
        seen = [Seen(one, got.text, got.call) for one, got in pairs if not isinstance(got, str)]
        return [used] if (used := adoption(key, old, seen, ruled_at, history.zone)) else []

    facts = key, old, found, log_stamps(found), ruled_at, history.zone, local_zone()
    kept = remembered("adoption", facts, list[Adoption], from_texts, keep=bool(history.store))
    return kept[0] if kept else None
