"""The package installs outside the checkout, with its data files and without its extras."""

import json
import os
import re
import shlex
import subprocess
import sys
import venv
from functools import partial

import pytest

from tests.conftest import REPOSITORY
from tests.support.changes import files_under, session
from tests.support.compactions import Compaction
from tests.support.pages import follow_the_loop

_REAL_ENVIRONMENT = dict(os.environ)  # pip's own settings live in the real home

pytestmark = pytest.mark.skipif(
    not os.environ.get("CI"), reason="downloads packages, so it runs only where CI is set"
)


def pip(*arguments):
    command = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments]
    subprocess.run(command, check=True, env=_REAL_ENVIRONMENT)


def wheel(folder):
    pip("wheel", "--no-deps", "--wheel-dir", folder, REPOSITORY)
    (built,) = folder.glob("*.whl")
    return built


def git_url(folder):
    return f"git+{REPOSITORY.as_uri()}"


@pytest.fixture(scope="module", params=[wheel, git_url])
def environment(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    venv.create(folder / "env", symlinks=True)
    pinned = ["--constraint", REPOSITORY / "constraints.txt"]
    pip("--python", folder / "env/bin/python", "install", *pinned, request.param(folder))
    return folder / "env"


def run(*command, status=0, input=""):
    """With nothing on the PATH, `apply` starts no client."""
    variables = os.environ | {"PATH": "", "PYTHONPATH": ""}
    done = subprocess.run(command, input=input, capture_output=True, text=True, env=variables)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture
def carrycost(environment):
    return partial(run, environment / "bin/carrycost")


def test_every_file_of_the_package_is_installed(environment):
    def names(package):
        found = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
        return {path.relative_to(package) for path in found if path.is_file()}

    (installed,) = environment.glob("lib/*/site-packages/carrycost")
    assert names(installed) == names(REPOSITORY / "src/carrycost")


def test_without_logs_it_shows_the_demo_and_reports_on_it(carrycost, home):
    assert "[csv] Bash psql --csv orders" in carrycost().stdout
    carrycost("report", home / ".carrycost/demo", "-o", "report.html")
    assert "psql --csv orders" in (home / "report.html").read_text("utf-8")


def test_it_runs_the_loop(carrycost, home, monkeypatch):
    def step(line):
        return carrycost(*shlex.split(line, comments=True)[1:], status="# exits 1" in line).stdout

    (home / "empty").mkdir()
    monkeypatch.chdir(home / "empty")
    follow_the_loop(step)


def test_the_plugin_that_it_writes_starts_it_and_is_undone(carrycost, home):
    log = session("long", pause=0).steps(150, 2000).save(home / "logs")
    before = files_under(home)

    carrycost("apply", "logs", "--only", "clear_results", "--yes")
    (script,) = home.glob(".claude/skills/*/hooks/*.js")
    program = json.loads(re.search(r"CARRYCOST = (.*);", script.read_text("utf-8"))[1])
    carrycost("undo", "--yes")

    assert files_under(home) == before
    payload = json.dumps(Compaction(log).steps(30).payload)
    assert (
        "[Cleared;" in run(*program, "hook", "run", "--agent", "claude-code", input=payload).stdout
    )


def test_it_has_no_extra_and_names_the_one_that_a_command_lacks(carrycost, environment):
    carrycost("demo", "-o", "demo")
    assert 'pip install ".[teams]"' in carrycost("export", "demo", "-o", "team", status=2).stderr
    installed = {path.name.lower() for path in environment.glob("lib/*/site-packages/*")}
    assert installed.isdisjoint({"anthropic", "openai", "duckdb", "distributed", "mcp", "numpy"})
