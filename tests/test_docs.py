"""Run the examples of the manual, a page at a time, in a folder made by `fuzzyshell init`; check its links.

| Block | What happens |
|---|---|
| frules | It is loaded as a whole rule base. If its first line is `# NAME.frules`, it is saved there too. |
| python | It is run. The blocks of a page share their names. |
| sh | Each line is run as one command, and must succeed. |
| sh exit-status-N | The same, but each command must end with status N. |
| text typed | Its lines are the standard input of the sh block before it. |
| text output | Each of its lines must be in what the last block printed, give or take spacing. |
| any, after "... as `NAME`:" | It is saved under that name. |
| any, after "`NAME` now holds:" | Each of its lines must be in that file. |
| any, after "... the `WORD` lines of `NAME` with:" | It replaces the lines of that file that start so. |

Any other block, such as bash or plain text, is left alone. Commands run without a shell, so that an example
cannot depend on anything that a reader on Windows lacks.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import textwrap
from contextlib import redirect_stdout
from pathlib import Path

import pytest

import fuzzyshell

ROOT = Path(__file__).parent.parent
FENCE = re.compile(r"^( *)```([^\n`]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
SAVE_AS = re.compile(r"\bas\s+`([\w.-]+\.\w+)`:\s*\Z")
NOW_HOLDS = re.compile(r"`([\w.-]+)`\s+now\s+holds:\s*\Z")
REPLACES = re.compile(r"`(\w+)`\s+lines\s+of\s+`([\w.-]+)`\s+with:\s*\Z")
SHELL_SYNTAX = re.compile(r"[|&;<>$\\#'`*]")
LINK = re.compile(r"\]\(([^)\s]+)\)")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SLOW_PAGES = {"comparing", "inducing", "papers", "recipe", "reporting", "scikit-learn", "tutorial"}
LINKING_PAGES = [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", ROOT / "rulebases" / "README.md"]


def page_name(page):
    return page.relative_to(ROOT).as_posix()


def run_command(line, status=0, typed=""):
    """Run one fuzzyshell command, and return what it printed."""
    assert not SHELL_SYNTAX.search(line), f"{line!r} needs a Unix shell"
    program, *arguments = shlex.split(line)
    assert program == "fuzzyshell", f"a reader may not have {program}"
    done = subprocess.run(
        [shutil.which(program, path=sysconfig.get_path("scripts")) or program, *arguments],
        env=os.environ | {"COLUMNS": "100", "NO_COLOR": "1"},
        input=typed,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == status, f"{line}\n{done.stdout}"
    return done.stdout


def assert_shown(block, actual):
    for line in block.splitlines():
        assert " ".join(line.split()) in " ".join(actual.split()), f"{line!r} is not in\n{actual}"


def typed_after(fence):
    """The lines that the reader is told to type into the command of this block, if any."""
    following = FENCE.search(fence.string, fence.end())
    return textwrap.dedent(following[3]) if following and following[2] == "text typed" else ""


def replace_lines(path, word, lines):
    text, count = re.subn(rf"(?m)(?:^ *{word} .*\n)+", lambda _: lines, path.read_text(encoding="utf-8"))
    assert count == 1, f"{path} has {count} runs of {word} lines"
    path.write_text(text, encoding="utf-8")


def run_page(text, name):
    """Run the page's blocks in the current folder."""
    names, printed = {"__name__": "__main__"}, ""
    for fence in FENCE.finditer(text):
        kind, block, before = fence[2].strip(), textwrap.dedent(fence[3]), text[: fence.start()]
        try:
            if saved := SAVE_AS.search(before):
                Path(saved[1]).write_text(block, encoding="utf-8")
            elif written := NOW_HOLDS.search(before):
                assert_shown(block, Path(written[1]).read_text(encoding="utf-8"))
            elif replaced := REPLACES.search(before):
                replace_lines(Path(replaced[2]), replaced[1], fence[3])
            if kind == "frules":
                fuzzyshell.loads(block)
                if saved := re.match(r"# ([\w-]+\.frules)\n", block):
                    Path(saved[1]).write_text(block, encoding="utf-8")
            elif kind == "python":
                with redirect_stdout(io.StringIO()) as stream:
                    exec(block, names)
                printed = stream.getvalue()
            elif commands := re.fullmatch(r"sh(?: exit-status-(\d+))?", kind):
                status, typed = int(commands[1] or 0), typed_after(fence)
                printed = "".join(run_command(line, status, typed) for line in block.splitlines())
            elif kind == "text output":
                assert_shown(block, printed)
        except Exception as error:
            error.add_note(f"in the block on line {len(before.splitlines()) + 1} of {name}")
            raise


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] if page.stem in SLOW_PAGES else [])
        for page in PAGES
    ],
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # an example imports the module that it exported
    run_command("fuzzyshell init")
    run_page(page.read_text(encoding="utf-8"), page.name)


@pytest.mark.parametrize(
    "text",
    [
        "```frules\nif x is\n```",
        "```python\nassert False\n```",
        "```sh\nfuzzyshell unknown\nfuzzyshell --version\n```",
        "```sh exit-status-1\nfuzzyshell --version\n```",
        "```sh\nfuzzyshell --version | more\n```",
        "```sh\necho 1\n```",
        "```python\nprint(1)\n```\n```text output\n2\n```",
        "Save this as `a.csv`:\n```csv\n1\n```\n`a.csv` now holds:\n```csv\n2\n```",
    ],
)
def test_a_wrong_example_is_caught(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises((AssertionError, fuzzyshell.RuleBaseError)):
        run_page(text, "a page")


def prose_of(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """The anchors of the page's headings, as GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.+)$", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    """The page's relative links that lead to no file, or to no heading of that file."""
    broken = []
    for link in LINK.findall(re.sub(r"`[^`\n]*`", "", prose_of(page))):
        if re.match(r"\w+:", link):
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", LINKING_PAGES, ids=page_name)
def test_every_link_leads_somewhere(page):
    assert broken_links(page) == []


def test_a_broken_link_is_caught(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# `One`, two?\n[a](#one-two) [b](page.md#three) [c](other.md) [d](https://example.org)")
    assert broken_links(page) == ["page.md#three", "other.md"]
