"""Run the examples of README.md and docs/*.md, a page at a time, in a folder made by `fuzzyshell init`.

| Fence | What happens |
|---|---|
| frules | It is loaded as a whole rule base. If its first line is `# NAME.frules`, it is saved there too. |
| python | It is run. The blocks of a page share their names. |
| sh | It is run, and must succeed, except for a line that ends in `# exit status N`. |
| text output | Each of its lines must be in what the last block printed, give or take spacing. |

Any other fence, such as bash or plain text, is left alone.
"""

import io
import os
import re
import subprocess
import sysconfig
import textwrap
from contextlib import redirect_stdout
from pathlib import Path

import pytest

import fuzzyshell

ROOT = Path(__file__).parent.parent
FENCE = re.compile(r"^( *)```([^\n`]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
SLOW: set[str] = set()  # the names of pages that take over 10 s
PAGES = [
    pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.name in SLOW))
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
]


def run_shell(script):
    script = re.sub(r"(?m) +# exit status (\d+)$", r' && code=0 || code=$?; test "$code" = \1', script)
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    done = subprocess.run(
        ["bash", "-ec", script],
        env=os.environ | {"PATH": path, "COLUMNS": "100", "NO_COLOR": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == 0, f"{script}\n{done.stdout}"
    return done.stdout


def run_page(text, name):
    """Run the page's blocks in the current folder."""
    names, printed = {"__name__": "__main__"}, ""
    for fence in FENCE.finditer(text):
        kind, block = fence[2].strip(), textwrap.dedent(fence[3])
        try:
            if kind == "frules":
                fuzzyshell.loads(block)
                if saved := re.match(r"# ([\w-]+\.frules)\n", block):
                    Path(saved[1]).write_text(block, encoding="utf-8")
            elif kind == "python":
                with redirect_stdout(io.StringIO()) as stream:
                    exec(block, names)
                printed = stream.getvalue()
            elif kind == "sh":
                printed = run_shell(block)
            elif kind == "text output":
                for line in block.splitlines():
                    assert " ".join(line.split()) in " ".join(printed.split()), (
                        f"{line!r} is not in\n{printed}"
                    )
        except Exception as error:
            error.add_note(f"in the block on line {len(text[: fence.start()].splitlines()) + 1} of {name}")
            raise


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_shell("fuzzyshell init")
    run_page(page.read_text(encoding="utf-8"), page.name)


@pytest.mark.parametrize(
    "text",
    [
        "```frules\nif x is\n```",
        "```python\nassert False\n```",
        "```sh\nfalse\ntrue\n```",
        "```sh\ntrue  # exit status 1\n```",
        "```sh\necho 1\n```\n```text output\n2\n```",
    ],
)
def test_a_wrong_example_is_caught(text):
    with pytest.raises((AssertionError, fuzzyshell.RuleBaseError)):
        run_page(text, "a page")
