"""The commands, output and code that docs/loop.md and docs/digest.md show."""

import re
import shlex

import pytest

from tests.conftest import REPOSITORY
from tests.support.bulk_samples import delimited, orders
from tests.support.pages import assert_shows, follow_the_loop


def blocks(page, language):
    text = (REPOSITORY / "docs" / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run(cli, line):
    result = cli(*shlex.split(line, comments=True)[1:])
    assert result.exit_code == ("# exits 1" in line), result.output
    return result.stdout


@pytest.fixture
def table(home):
    (home / "orders.csv").write_text(delimited(orders()))


def test_the_loop_runs_as_written(cli, home, monkeypatch):
    (home / "empty").mkdir()
    monkeypatch.setenv("PATH", "")  # so that `apply` starts no client
    monkeypatch.chdir(home / "empty")
    follow_the_loop(lambda line: run(cli, line))


def test_the_digest_page_shows_a_real_digest(cli, table):
    assert_shows(blocks("digest.md", "text")[0], run(cli, "carrycost digest orders.csv --latest 2"))


def test_the_drill_downs_find_something(cli, table):
    for line in blocks("digest.md", "sh")[1].splitlines():
        assert len(run(cli, line).splitlines()) > (1 if "--record" in line else 3)


def test_the_python_examples_run(table, capsys):
    for block in blocks("digest.md", "python"):
        exec(block, {})
    assert capsys.readouterr().out.startswith("1 [carrycost digest] 60 records")
