"""A smoke test in Debian's Firefox. Playwright needs a build of its own, so this speaks WebDriver BiDi."""

import json
import re
import shutil
import subprocess
from itertools import count
from socket import socket

import pytest
from websockets.sync.client import connect

import fuzzyshell
from tests.workbench.driver import until, workbench

pytestmark = pytest.mark.slow

CONTROL = "\ue009"


class Firefox:
    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, count(), []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.tab = self.call("browsingContext.create", type="tab")["context"]
        self.call("browsingContext.setViewport", context=self.tab, viewport={"width": 1280, "height": 720})

    def call(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(120)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def evaluate(self, expression):
        found = self.call(
            "script.evaluate", expression=expression, target={"context": self.tab}, awaitPromise=False
        )
        return found["result"]

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)})?.textContent").get("value")

    def click(self, selector):
        until(lambda: self.text(selector) is not None)
        element = {"sharedId": self.evaluate(f"document.querySelector({json.dumps(selector)})")["sharedId"]}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": {"type": "element", "element": element}}
        self._act("pointer", [move, *({"type": each, "button": 0} for each in ("pointerDown", "pointerUp"))])

    def press(self, *chords):
        for keys in chords:
            downs = [{"type": "keyDown", "value": key} for key in keys]
            self._act("key", downs + [{"type": "keyUp", "value": key} for key in reversed(keys)])

    def _act(self, kind, actions):
        self.call(
            "input.performActions", context=self.tab, actions=[{"type": kind, "id": kind, "actions": actions}]
        )


@pytest.fixture
def preferences():
    """What Firefox would fetch for itself goes to a port of ours that refuses it. Loopback takes no proxy."""
    with socket() as dead_end:
        dead_end.bind(("127.0.0.1", 0))
        proxy = {"type": 1, "socks": "127.0.0.1", "socks_port": dead_end.getsockname()[1]}
        proxy |= {"socks5_remote_dns": True, "failover_direct": False, "allow_bypass": False}
        yield {f"network.proxy.{name}": value for name, value in proxy.items()}


@pytest.fixture
def firefox(preferences, tmp_path_factory):
    if (program := shutil.which("firefox-esr")) is None:
        pytest.skip("firefox-esr is not on the PATH")
    profile = tmp_path_factory.mktemp("profile")
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items()]
    (profile / "user.js").write_text("\n".join(lines))
    log = profile / "log"
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            until(lambda: re.search(r"ws://\S+\n", log.read_text()))
            with connect(
                re.search(r"ws://\S+", log.read_text())[0] + "/session", proxy=None, max_size=None
            ) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()


def test_a_file_is_started_tried_drawn_edited_and_saved(firefox, tmp_path):
    with workbench(tmp_path / "new.frules") as served:
        firefox.call("browsingContext.navigate", context=firefox.tab, url=served.url, wait="complete")
        firefox.click(".starters button")
        firefox.click('[data-input="debt_ratio"] input')
        firefox.press(CONTROL + "a", *"50")
        until(lambda: firefox.text(".value") == "40.0")  # 60 - 35 + 20 * 3/4
        firefox.click(".q-tab:nth-child(3)")
        until(lambda: firefox.text(".scatterlayer .trace") is not None)
        firefox.click(".token-comment")
        firefox.press(*"###", CONTROL + "s")
        until(served.rules.exists)
        assert "###" in served.rules.read_text() and fuzzyshell.load(served.rules).outputs == ["score"]
        until(lambda: firefox.text(".state") == "Saved")
        assert firefox.errors == []
