"""The manual's pages and their code blocks, and the samples of stored formats."""

import re
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
FORMATS = REPOSITORY / "tests" / "formats"


def page(name):
    return (REPOSITORY / "docs" / name).read_text("utf-8")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
