"""The README and the manual say what the product does."""

import re
import shlex
import shutil

import pytest

from tests.conftest import REPOSITORY

README = (REPOSITORY / "README.md").read_text("utf-8")
PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])


def test_the_readmes_output_is_the_real_one(cli, real_data, home):
    shutil.copytree(real_data / "logs/claude-code/projects", home / ".claude/projects")
    shown = re.search(r"```text\n(.*?)```", README, re.DOTALL)[1]
    assert cli().stdout == shown


def test_the_commands_of_the_page_on_measuring_run(cli):
    page = (REPOSITORY / "docs/profile.md").read_text("utf-8")
    commands = re.findall(r"^\$ carrycost (.*)", page, re.MULTILINE)
    assert len(commands) > 4
    assert [line for line in commands if cli(*shlex.split(line)).exit_code] == []
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    assert [p.name for p in REPOSITORY.glob("docs/*.md") if f"(docs/{p.name})" not in README] == []


def test_the_japanese_readme_has_the_same_code_output_and_links():
    def facts(text):
        code = re.findall(r"```.*?```", re.sub(r" +# .*", "", text), re.DOTALL)
        return code, set(re.findall(r"\]\((?!README)(.*?)\)", text))

    assert facts((REPOSITORY / "README.ja.md").read_text("utf-8")) == facts(README)
