from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import genai_prices
import pytest
from genai_prices import data_snapshot

from carrycost import InputError
from carrycost.model.money import dollars
from carrycost.model.usage import Terms, Usage
from carrycost.pricing.book import PriceBook
from tests.support.claude_log import ClaudeLog
from tests.support.reckoning import profile_of

FORMATS = Path(__file__).parent.parent / "formats"
INPUT = Usage(uncached_input=100_000)


def cost(model, usage=INPUT, day="2026-12-20", book=None, **terms):
    time = int(datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp() * 1000)
    units = (book or PriceBook()).cost(model, time, usage, Terms(**terms))
    return None if units is None else str(dollars(units))


def book(text, name="prices.toml"):
    Path(name).write_text(text, "utf-8")
    return PriceBook.load(name)


def test_one_hour_writes_cost_twice_the_input_rate():
    assert cost("claude-opus-4-7", Usage(cache_write=100_000, cache_write_1h=100_000)) == "1"
    assert cost("claude-opus-4-7", Usage(cache_write=100_000)) == "0.625"


def test_a_long_prompt_moves_the_whole_request_to_the_higher_tier():
    assert cost("claude-sonnet-4-5", Usage(100_000, 0, 100_000, 1000)) == "0.345"
    assert cost("claude-sonnet-4-5", Usage(100_000, 0, 100_001, 1000)) == "0.6825006"


@pytest.mark.parametrize(
    ("logged", "expected"),
    [
        ({"speed": "fast"}, "1"),
        ({"service_tier": "batch"}, "0.25"),
        ({"inference_geo": "us"}, "0.55"),
    ],
)
def test_speed_tier_and_region_apply_per_request(logged, expected):
    ordinary = ClaudeLog().user().ask("", model="claude-opus-4-8", uncached=100_000, output=0)
    log = ordinary.user().ask("", model="claude-opus-4-8", uncached=100_000, output=0, **logged)
    assert profile_of(log).totals.cost == Decimal("0.5") + Decimal(expected)


def test_a_priority_tier_has_its_listed_rate():
    assert cost("gpt-5.6", tier="priority") == "1"


@pytest.mark.parametrize(
    "model", ["acme-1", "claude-opus-4-50", "gemini-2.5-pro-foo", "claude-opus-9", ""]
)
def test_an_unknown_model_never_takes_a_look_alikes_rate(model):
    assert cost(model) is None


def test_the_rate_is_that_of_the_requests_date():
    long = Usage(uncached_input=300_000)
    assert [cost("claude-opus-4-6", long, day) for day in ("2026-03-12", "2026-03-13")] == [
        "3",
        "1.5",
    ]


@pytest.mark.parametrize(
    "spelling",
    [
        "claude-sonnet-4-5-20250929",
        "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "claude-sonnet-4-5@20250929",
        "anthropic/claude-sonnet-4.5",
        "Claude-Sonnet-4-5[1m]",
    ],
)
def test_cloud_and_gateway_spellings_are_the_same_model(spelling):
    assert (PriceBook().card(spelling).model, cost(spelling)) == ("claude-sonnet-4-5", "0.3")


def test_a_regional_bedrock_endpoint_costs_a_tenth_more():
    assert cost("us.anthropic.claude-sonnet-4-5-20250929-v1:0") == "0.33"


def test_our_table_has_the_newest_models():
    assert (cost("claude-opus-5-6"), cost("claude-sonnet-5-6-20261221")) == ("0.4", "0.2")


@pytest.mark.parametrize("provider", ["anthropic", "openai", "deepseek"])
def test_every_listed_model_costs_what_genai_prices_says(provider):
    prices, compared = PriceBook(), 0
    for model in data_snapshot.get_snapshot().find_provider(None, provider, None).models:
        for day, size in (("2026-02-01T05:00", 1000), ("2026-12-20T20:00", 150_000)):
            if (ours := cost(model.id, Usage(size, 0, size, 500), day, prices)) is not None:
                counts = genai_prices.Usage(
                    input_tokens=2 * size, cache_read_tokens=size, output_tokens=500
                )
                theirs = genai_prices.calc_price(
                    counts, model.id, genai_request_timestamp=datetime.fromisoformat(day)
                )
                assert Decimal(ours) == pytest.approx(theirs.total_price, abs=Decimal("1e-12")), (
                    model.id
                )
                compared += 1
    assert compared > 4


def test_the_stored_sample_of_a_price_file_opens():
    prices = PriceBook.load(FORMATS / "prices-v1.toml")
    assert [cost("acme-1", day=day, book=prices) for day in ("2026-11-30", "2026-12-01")] == [
        "0.2",
        "0.1",
    ]
    assert cost("acme-1", Usage(200_000), book=prices) == "0.6"
    assert cost("claude-sonnet-4-6", Usage(100_000, output=1000), book=prices) == "0.255"


def test_a_price_file_may_be_json_with_a_bom():
    prices = book('\ufeff{"models": {"Acme-1": {"Input": "$0.1", "output": 1}}}', "prices.json")
    assert cost("acme-1", book=prices) == "0.01"


def test_a_rate_that_nobody_gave_is_unknown_and_not_zero():
    prices = book("[models.acme-1]\nuncached_input = 1\noutput = 1")
    assert cost("acme-1", Usage(cache_read=5), book=prices) is None


def test_every_fault_in_a_price_file_is_listed():
    with pytest.raises(InputError) as error:
        book(
            "[models.a]\noutput = -1\ncached = 2\n[models.b]\noutput = nan\n"
            "[models.gpt-5.5]\noutput = 1"
        )
    assert [fault.split(": ")[1].split(";")[0] for fault in error.value.faults] == [
        "output is -1",
        "unknown rate cached",
        "output is nan",
        "unknown rate 5",
    ]


def test_a_newer_price_file_is_refused():
    with pytest.raises(InputError, match="upgrade"):
        book("version = 2")
