"""The manual's generated pages are current, its links lead somewhere, and its example runs."""

import re
import shlex
import shutil
import sys
from itertools import takewhile
from pathlib import Path

import pandas as pd
import pytest

from docs.generate import DOCS, PAGES, page_text
from tests.commands import run_program

ROOT = Path(__file__).parents[1]
CODE_BLOCK = re.compile(r"```(\w*)\n(.*?)```", re.DOTALL)
MANUAL = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]


def prose(page):
    return CODE_BLOCK.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_current(name):
    assert (DOCS / name).read_text() == page_text(name), "Run `make docs`."


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_manual_and_the_code_name_only_files_that_exist():
    folders = "tasks|postproc|flows|tests|deploy"
    named = {
        path
        for page in MANUAL[2:]
        for path in re.findall(rf"`((?:{folders})/[\w./-]*)`", prose(page))
    }
    for package in ("tasks", "postproc", "flows", "reader", "benchmarks"):
        for module in (ROOT / package).rglob("*.py"):
            named |= set(re.findall(r"\bdocs/[\w/-]+\.md", module.read_text()))
    assert named and [path for path in named if not (ROOT / path).exists()] == []


def test_the_worked_example_runs_as_the_readme_gives_it(cli, tmp_path):
    for name in ("regimecast.toml", "write_files.py"):
        shutil.copy(ROOT / "example" / name, tmp_path)
    example = (ROOT / "README.md").read_text().partition("a worked example\n")[2]
    names = {}
    for language, code in CODE_BLOCK.findall(example):
        if language == "toml":
            assert code in (tmp_path / "regimecast.toml").read_text()
        elif language == "python":
            exec(code, names)
        else:
            for program, *arguments in (shlex.split(s, comments=True) for s in code.splitlines()):
                if program == "regimecast":
                    command = list(takewhile(lambda word: word != "|", arguments))
                    printed = cli(*command).succeeded().out
                    assert command != arguments or printed.count("\n") < 50, "It floods the screen."
                elif program == "python":
                    run_program(*arguments, program=sys.executable).succeeded()
                else:
                    assert program in ("make", "cd")
    names["plt"].close("all")

    bulletin = names["bulletin"].data
    assert bulletin["kind"] == "simulated" and bulletin["degraded"] == []
    assert bulletin["impact_series"][0]["models"][0]["weights"]["week1"] > 0
    assert 0 < names["spell"] < 1 and 0 < names["cold_and_still"].mean() < 1
    # The library, the bulletin and the back-test give one answer.
    (published,) = (e["probability"] for e in bulletin["events"] if e["period"] == "week2")
    back_tested = names["week"].loc[pd.Timestamp(bulletin["start"]), "probability"]
    assert [published, back_tested] == pytest.approx([names["spell"]] * 2)
    assert set(names["week"]["observed"]) == {0, 1}
    assert (tmp_path / "chance.png").exists() and (tmp_path / "back-test.png").exists()
