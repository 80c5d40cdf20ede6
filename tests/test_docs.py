"""The manual's examples and commands run, and its links lead somewhere."""

import re
import subprocess
import sys
import tomllib

import pytest
import typer

from digesta.cli.main import app
from tests.manual.commands import ROOT, SCRIPT
from tests.manual.terminal import Terminal, environment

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
    run = subprocess.run(
        [sys.executable, "-c", "\n".join(script)],
        cwd=tmp_path,
        env=environment(tmp_path),
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stderr


def typed(page):
    """The commands of each console block, and each script that the text names as its method."""
    for _, text in blocks(page, "console"):
        lines = re.findall(r"^\$ (.*)", text.replace("\\\n", " "), re.MULTILINE)
        yield [re.sub(r" +# .*", "", line) for line in lines]
    yield from ([line] for line in re.findall(f"`({SCRIPT}[^`]*)`", page.read_text("utf-8")))


@pytest.mark.parametrize(
    "lines",
    [pytest.param(lines, id=f"{page.name} {lines[-1]}") for page in PAGES for lines in typed(page)],
)
def test_long_commands_run_at_a_small_size(lines, tmp_path):
    with Terminal(tmp_path) as terminal:
        for line in lines:
            terminal.enter(line)


def test_a_command_that_is_unknown_or_wrong_fails(tmp_path):
    with Terminal(tmp_path) as terminal:
        with pytest.raises(AssertionError, match="how to run"):
            terminal.enter("touch new")
        with pytest.raises(AssertionError, match="No such option"):
            terminal.enter("digesta twin --no-such-option")


@every_page
def test_commands_within_the_text_exist_with_their_options(page):
    commands = typer.main.get_command(app).commands
    for name, rest in re.findall(r"`(?:time )?digesta (\w+)([^`]*)`", page.read_text("utf-8")):
        known = {flag for p in commands[name].params for flag in p.opts + p.secondary_opts}
        assert set(re.findall(r"--[\w-]+", rest)) <= known | {"--help"}, name + rest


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
