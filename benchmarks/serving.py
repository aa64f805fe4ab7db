"""Load `fuzzyshell serve` with wrk on loopback, beside an empty FastAPI endpoint on the same uvicorn.

    python -m benchmarks.serving                    a minute of load on each
    python -m benchmarks.serving rate --scale 0.1

The exit status is 1 if a target is missed. Needs wrk, and Linux.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import fuzzyshell
from benchmarks.findings import ROOT, Finding, at_least, main

RULES, RECORD = ROOT / "rulebases" / "mortgage.frules", ROOT / "applicant.json"
SECONDS, TURNS, CONNECTIONS, BATCH = 60, 3, 32, 20_000

SERVE = ["-m", "fuzzyshell", "serve", str(RULES), "--port", "0"]
# It is sent the same request, and neither reads nor validates it.
EMPTY = """
import sys
from fastapi import FastAPI
from fuzzyshell.server.listening import address, listen, run

app = FastAPI()

@app.post("/infer")
async def empty():
    return {}

listener = listen("127.0.0.1", 0)
print(address(listener), file=sys.stderr, flush=True)
run(app, listener)
"""
# wrk counts an answer as failed from status 400 up.
SCRIPT = """
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
function init(arguments) wrk.body = io.open(arguments[1]):read("*a") end
function done(summary, latency)
    local e = summary.errors
    local failed = e.connect + e.read + e.write + e.status + e.timeout
    print(summary.requests, summary.duration, failed, latency:percentile(99))
end
"""

fetch = build_opener(ProxyHandler({})).open


@contextmanager
def server(arguments: list[str], record: Path = RECORD) -> Iterator[tuple[str, int]]:
    with subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            fetch(f"{url}/infer", record.read_bytes(), 30).read()
            yield url, process.pid
        finally:
            process.terminate()


def load(url: str, seconds: int, record: Path = RECORD) -> Counter:
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder) / "post.lua").write_text(SCRIPT)
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", script, url, "--", record]
        printed = subprocess.run(command, check=True, capture_output=True, text=True, timeout=seconds + 30)
    figures = map(float, printed.stdout.splitlines()[-1].split())
    return Counter(dict(zip(("requests", "microseconds", "failed", "p99"), figures, strict=True)))


def per_second(totals: Counter) -> float:
    return totals["requests"] / totals["microseconds"] * 1e6


def rate(scale: float) -> Iterator[Finding]:
    """The two take turns, so that a busy spell on the machine falls on both."""
    seconds, ours, empty = max(1, round(SECONDS * scale / TURNS)), Counter(), Counter()
    with server(SERVE) as (url, _), server(["-c", EMPTY]) as (empty_url, _):
        answer = json.load(fetch(f"{url}/infer", RECORD.read_bytes(), 30))
        expected = fuzzyshell.load(RULES).infer(json.loads(RECORD.read_text())).to_dict()
        is_same = answer["outputs"] == expected["outputs"]
        yield Finding("the answer", "as infer's" if is_same else "differs", "as infer's", is_same)
        for _ in range(TURNS):
            ours.update(load(f"{url}/infer", seconds))
            empty.update(load(f"{empty_url}/infer", seconds))
    yield Finding("empty FastAPI endpoint", f"{per_second(empty):,.0f}/s")
    yield Finding("fuzzyshell serve", f"{per_second(ours):,.0f}/s")
    yield at_least("ratio", per_second(ours) / per_second(empty), 0.7)
    yield Finding("99th percentile", f"{ours['p99'] / TURNS / 1000:.1f} ms")
    yield Finding(f"failed, of {ours['requests']:,.0f}", f"{ours['failed']:,.0f}", "none", not ours["failed"])


def reasons(scale: float) -> Iterator[Finding]:
    """Counts the server's processor time, which other work on the machine moves less than the clock."""
    for name in ("mortgage", "sovereign", "mortgage_ten_factor", "conforming"):
        record, path = RULES.parent / "samples" / f"{name}.json", RULES.with_stem(name)
        with server(["-m", "fuzzyshell", "serve", str(path), "--port", "0"], record) as (url, pid):
            fetch(url := f"{url}/infer?reasons=true", record.read_bytes(), 30).read()
            start = processor_seconds(pid)
            totals = load(url, max(1, round(SECONDS * scale / 6)), record)
            rate = totals["requests"] / (processor_seconds(pid) - start)
        yield Finding(name, f"{rate:,.0f}/s", "2,000/s", rate >= 2000 and not totals["failed"])


def processor_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def batch(scale: float) -> Iterator[Finding]:
    size, waits = max(1, round(BATCH * scale)), []
    body = json.dumps([json.loads(RECORD.read_text())] * size).encode()
    with server(SERVE) as (url, _), ThreadPoolExecutor(1) as pool:
        start = time.perf_counter()
        done = pool.submit(lambda: (fetch(f"{url}/batch", body, 120).read(), time.perf_counter() - start))
        while not (waits and done.done()):
            asked = time.perf_counter()
            fetch(f"{url}/health", None, 30).read()
            waits.append(time.perf_counter() - asked)
            time.sleep(0.01)
    answer, seconds = done.result()
    yield Finding(f"{len(json.loads(answer)['results']):,} records", f"{size / seconds:,.0f}/s")
    yield Finding("slowest health check meanwhile", f"{max(waits) * 1000:.0f} ms")


LINES = {
    "rate": (f"one record a request, {CONNECTIONS} connections, mortgage.frules", rate),
    "reasons": ("one record a request with its reasons, for each second of processor time", reasons),
    "batch": ("one large list, and the health check beside it", batch),
}

if __name__ == "__main__":
    sys.exit(main(LINES, __doc__) if shutil.which("wrk") else "wrk is not on the PATH.")
