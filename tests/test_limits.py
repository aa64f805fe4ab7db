"""Rule bases at the stated limits work, and those past them are refused, under a cap on memory and time."""

import json
import subprocess
import sys

import pytest

from fuzzyshell.language import limits

resource = pytest.importorskip("resource", reason="needs POSIX resource limits")
pytestmark = pytest.mark.slow

START = "input x from 0 to 1\n high rises from 0 to 1\noutput y\n"


def nested(depth):
    return START + f"always y = {'abs(' * (depth - 1)}x{')' * (depth - 1)}\n"


def negated(depth):
    return START + f"if {'not (' * (depth - 1)}x is high{')' * (depth - 1)} then y += 1\n"


def chained(length):
    lets = "".join(f"let v{k + 1} = v{k} + 1\n" for k in range(length - 3))
    return START + f"let v0 = x\n{lets}always y = v{length - 3}\n"


def long_formula(tokens):
    return START + f"always y = x{' + 0.5 * x' * ((tokens - 6) // 4)}\n"


def with_terms(count):
    terms = "".join(f" t{k} peaks at {k} from {k - 1} to {k + 1}\n" for k in range(count))
    return f"input x from 0 to 1\n{terms}output y\n" + "".join(
        f"if x is t{k} then y = {k}\n" for k in range(count)
    )


def with_rules(count):
    return START + "always y += 1\n" * count


def padded(characters):
    return (START + "always y = 1\n").ljust(characters, "#")


CASES = [
    (nested, limits.NESTING),
    (negated, limits.NESTING),
    (chained, limits.CHAIN),
    (long_formula, limits.STATEMENT_TOKENS),
    (with_terms, limits.TERMS),
    (with_rules, limits.RULES),
    (padded, limits.CHARACTERS),
]


def run(folder, text, *arguments, seconds):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    (folder / "r.frules").write_text(text)
    (folder / "x.json").write_text(json.dumps({"x": 0.5}))
    command = [sys.executable, "-m", "fuzzyshell", arguments[0], "r.frules", *arguments[1:]]
    return subprocess.run(command, cwd=folder, preexec_fn=cap, capture_output=True, text=True)


@pytest.mark.parametrize(("make", "limit"), CASES)
def test_past_a_limit_comes_a_refusal_that_names_it(tmp_path, make, limit):
    done = run(tmp_path, make(2 * limit), "infer", "x.json", seconds=60)
    assert done.returncode == 1 and f"{limit:,}" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(("make", "limit"), CASES)
def test_at_a_limit_it_scores(tmp_path, make, limit):
    done = run(tmp_path, make(limit), "infer", "x.json", "--format", "json", seconds=200)
    assert json.loads(done.stdout)["outputs"]["y"]["value"] > 0


@pytest.mark.parametrize(("make", "limit"), CASES[:3])
@pytest.mark.parametrize("command", ["check", "fmt", "explain x.json", "export --to python", "diff r.frules"])
def test_depth_troubles_no_command(tmp_path, make, limit, command):
    done = run(tmp_path, make(limit), *command.split(), seconds=200)
    assert done.returncode == 0, done.stderr[-2000:]
