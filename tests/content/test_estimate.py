import base64
import struct

import pytest

from carrycost.content.estimate import estimate_tokens
from carrycost.content.family import billed_per_estimate, keeps_thinking
from carrycost.content.image import image_tokens
from carrycost.content.printable import printable
from carrycost.content.weight import COEFFICIENTS, FRAMING, features, weigh
from tests.support.claude_log import prose, table

JPEG = b"\xff\xd8\xff\xe0\x00\x04ab\xff\xc0\x00\x11\x08" + struct.pack(">HH", 280, 560)


def test_the_plain_estimate_counts_ascii_by_4_and_the_rest_by_1_6():
    assert [estimate_tokens(t) for t in ("", "abcde", "語" * 16, "abcd" + "語" * 8)] == [
        0,
        2,
        10,
        6,
    ]


@pytest.mark.parametrize("text", [prose(2000), table(), "日本語の文章。" * 500, "A" * 900])
def test_the_fast_sum_agrees_with_the_fitted_model(text):
    share, counts = features(text)
    modelled = sum(c * n for c, n in zip(COEFFICIENTS, counts, strict=True)) / share
    assert weigh(text) - FRAMING == pytest.approx(modelled, rel=0.04)


@pytest.mark.parametrize(
    ("data", "tokens"),
    [
        (JPEG, 200),
        (b"GIF89a" + struct.pack("<HH", 29, 28), 2),
        (b"RIFF....WEBPVP8X" + bytes(8) + b"\x37\0\0\x1b\0\0", 2),
        (b"\x89PNG" + bytes(12) + struct.pack(">II", 9000, 9000), 4784),
        (b"\xff\xd8 cut off", 1568),
    ],
)
def test_an_image_costs_its_patches(data, tokens):
    assert image_tokens(base64.b64encode(data + bytes(3)).decode()) == tokens


def test_model_families():
    keeping = ["claude-opus-4-5-20251101", "claude-sonnet-4.6", "claude-fable-5", "gpt-5.6-sol"]
    dropping = ["claude-opus-4-20250514", "claude-haiku-4-5", "claude-3-7-sonnet", "gemini-3-pro"]
    dropping.append("gpt-35-turbo")  # Azure's 3.5
    assert list(filter(keeps_thinking, keeping + dropping)) == keeping
    assert billed_per_estimate("claude-opus-4-7") > billed_per_estimate("claude-opus-4-20250514")


def test_escape_codes_are_removed_and_text_is_kept():
    assert printable("\x1b[31m赤\x1b]0;title\x07\x9b2J\r\u202eok\n") == "赤ok\n"
