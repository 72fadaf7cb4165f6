"""The package installs outside the checkout, with its data files and without its extras."""

import os
import subprocess
import sys
import venv
import zipfile

import pytest

from tests.conftest import REPOSITORY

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
    assert "carrycost/py.typed" in zipfile.ZipFile(built).namelist()
    return built


def git_url(folder):
    return f"git+{REPOSITORY.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_a_clean_install_runs_the_main_job(home, source):
    def carrycost(*words):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        program = home / "env/bin/carrycost"
        return subprocess.run([program, *words], capture_output=True, text=True, env=environment)

    venv.create(home / "env", symlinks=True)
    pinned = ["--constraint", REPOSITORY / "constraints.txt"]
    pip("--python", home / "env/bin/python", "install", "--no-compile", *pinned, source(home))

    assert "[csv] Bash psql --csv orders" in carrycost().stdout
    demo = home / ".carrycost/demo"
    assert carrycost("--help").returncode == carrycost("report", demo).returncode == 0
    refused = carrycost("export", demo, "-o", "team")
    assert (refused.returncode, 'pip install ".[teams]"' in refused.stderr) == (2, True)
    installed = {path.name.lower() for path in home.glob("env/lib/*/site-packages/*")}
    assert installed.isdisjoint({"anthropic", "openai", "duckdb", "distributed", "mcp", "numpy"})
