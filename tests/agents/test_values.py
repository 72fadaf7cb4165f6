import pytest

from carrycost.agents.values import milliseconds

NEW_YEAR = 1_767_225_600_000  # 2026-01-01 in UTC


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("2026-01-01T00:00:00.062Z", NEW_YEAR + 62),
        ("2026-01-01T01:00:00.062+01:00", NEW_YEAR + 62),
        ("2026-01-01 00:00:00.062499", NEW_YEAR + 62),
        ("2026-01-01 00:00:00.062501", NEW_YEAR + 63),
        ("1969-12-31T23:59:59Z", 0),
        ("9999-06-01T00:00:00Z", 0),
        ("yesterday", 0),
        (None, 0),
    ],
)
def test_a_time_is_the_nearest_millisecond_or_none(text, time):
    assert milliseconds(text) == time


def test_half_a_millisecond_goes_to_the_even_one_as_in_stored_keys():
    assert milliseconds("2026-01-01T00:00:00.062500Z") == NEW_YEAR + 62
    assert milliseconds("2026-01-01T00:00:00.187500Z") == NEW_YEAR + 188
