"""The manual's examples run, its commands exist, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest
import typer

from digesta.cli.main import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    return [block for block in FENCE.findall(page.read_text("utf-8")) if block[0] in languages]


def pages_with(*languages):
    pages = [page for page in PAGES if blocks(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("python", "sh")
def test_examples_run_in_the_order_of_their_page(page, tmp_path):
    """One interpreter runs the page, so that a block sees the names and files of those above."""
    script = ["import subprocess"]
    for language, text in blocks(page, "python", "sh"):
        shell = f"subprocess.run(['bash', '-eo', 'pipefail', '-c', {text!r}], check=True)"
        script.append(text if language == "python" else shell)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    run = subprocess.run(
        [sys.executable, "-c", "\n".join(script)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stderr


@pages_with("console")
def test_long_commands_exist_with_their_options(page):
    """Campaigns and servers run too long for this test. Other tests run them at a small size."""
    commands = typer.main.get_command(app).commands
    text = "".join(text for _, text in blocks(page, "console")).replace("\\\n", " ")
    for line in re.findall(r"^\$ (.*)", text, re.MULTILINE):
        words = [word for word in shlex.split(line, comments=True) if not re.match(r"\w+=", word)]
        options = {word.partition("=")[0] for word in words if word.startswith("--")}
        if Path(words[0]).name == "digesta" and not words[1].startswith("-"):
            known = {name for p in commands[words[1]].params for name in p.opts + p.secondary_opts}
            assert options <= known | {"--help"}, line
        elif words[:2] == ["python", "-m"]:
            assert find_spec(words[2]), line
        elif words[0] == "make":
            assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text(), line


@pages_with("toml")
def test_settings_parse(page):
    assert all(tomllib.loads(text) for _, text in blocks(page, "toml"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_somewhere(page):
    text = FENCE.sub("", page.read_text("utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
