"""The command and its server, without a browser."""

import shutil
import subprocess
import sys

import httpx
import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from fuzzyshell.files import shipped
from fuzzyshell.workbench.gate import Gate
from tests.workbench.driver import workbench


def run(*arguments, prelude=""):
    program = f"import sys; {prelude}from fuzzyshell.cli import main; main()"
    return subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True, timeout=60
    )


def test_without_the_extra_it_says_how_to_install_it():
    done = run("workbench", "any.frules", prelude="sys.modules['nicegui'] = None; ")
    assert done.returncode == 2 and "[workbench]" in done.stderr and "Traceback" not in done.stderr


def test_a_missing_folder_is_named():
    done = run("workbench", "absent/new.frules")
    assert done.returncode == 2 and "there is no folder absent" in done.stderr


@pytest.mark.slow
def test_without_an_argument_it_opens_a_file_that_is_not_there_yet(tmp_path):
    (tmp_path / "rules.frules").write_text("# taken")
    with workbench(tmp_path / "rules.frules", is_named=False) as served:
        assert "rules-2.frules does not exist yet" in served.log.read_text()
    assert not (tmp_path / "rules-2.frules").exists()


def test_the_ticket_works_once():
    gate = Gate(PlainTextResponse("inside"), "token")
    client, ticket = TestClient(gate), gate.ticket
    assert client.get(f"/{ticket}").text == "inside"
    assert client.get(f"/{ticket}").status_code == 403


@pytest.mark.slow
def test_every_route_needs_the_token_and_our_own_origin(tmp_path):
    from websockets.exceptions import InvalidStatus
    from websockets.sync.client import connect

    rules = shutil.copy(shipped("rulebases") / "personal_loan.frules", tmp_path / "loan.frules")
    with (
        workbench(rules, "--allow-host", "desk.example") as served,
        httpx.Client(trust_env=False, timeout=60) as client,
    ):
        root, token, _ = served.url.rsplit("/", 2)
        assert root.startswith("http://127.0.0.1:")
        page = client.get(served.url)
        assert page.status_code == 200 and "default-src 'self'" in page.headers["content-security-policy"]
        script = next(part for part in page.text.split('"') if part.endswith("/nicegui.js"))
        assert client.get(root + script).status_code == 200
        for path in ("/", f"/{token[:-1]}/", f"/{token}x/", "/é/", script.removeprefix(f"/{token}")):
            assert client.get(root + path).status_code == 403
        for path in ("loan.frules", "log", "docs", "openapi.json"):
            assert client.get(served.url + path).status_code == 404
        refused = client.get(served.url, headers={"Host": "other.example"})
        assert refused.status_code == 403 and "--allow-host other.example" in refused.text
        assert client.get(served.url, headers={"Host": "desk.example"}).status_code == 200
        assert client.get(served.url, headers={"Origin": "http://other.example"}).status_code == 403

        def greeting(prefix, origin):
            address = f"ws{root[4:]}{prefix}/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
            with connect(address, origin=origin, proxy=None) as socket:
                return socket.recv(60)

        assert "sid" in greeting(f"/{token}", root)
        for prefix, origin in (("", root), (f"/{token}", "http://other.example")):
            with pytest.raises(InvalidStatus):
                greeting(prefix, origin)
