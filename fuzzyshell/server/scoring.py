"""/infer and /batch, in plain ASGI: a router and its request objects would cost more than the scoring."""

from __future__ import annotations

import logging
import traceback
from functools import lru_cache
from urllib.parse import parse_qsl

from anyio import CapacityLimiter, to_thread
from starlette.types import ASGIApp, Receive, Scope, Send

from fuzzyshell.server.answers import Answer, Answers
from fuzzyshell.server.bodies import Refusal
from fuzzyshell.server.gathering import Gathering

SMALL_BODY = 16_000  # bytes

_log = logging.getLogger("fuzzyshell.server")


class Scoring:
    """Middleware that answers /infer and /batch, and passes on every other path."""

    def __init__(self, app: ASGIApp, answers: Answers) -> None:
        self.app, self.answers = app, answers
        # Threads share one interpreter, so more of them would only slow the health check. Large bodies take
        # turns apart from small ones, which then never wait behind them.
        self.small, self.large = CapacityLimiter(2), CapacityLimiter(1)
        self.explained = Gathering(answers.explained)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["type"] == "http" and scope["path"].removeprefix(scope.get("root_path", "")).rstrip("/")
        if path not in ("/infer", "/batch"):
            return await self.app(scope, receive, send)
        try:
            status, text = await self._answer(path == "/infer", scope, receive)
        except Exception as error:
            status, message = _trouble(error)
            status, text = self.answers.stamped(status, {"error": message})
        body = text.encode()
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        if status == 405:
            headers.append((b"allow", b"POST"))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    async def _answer(self, is_one: bool, scope: Scope, receive: Receive) -> Answer:
        if scope["method"] != "POST":
            raise Refusal(405, "Send records with POST, as JSON in the body.")
        with_reasons = _wants_reasons(scope["query_string"])
        message = await receive()
        parts = [message.get("body", b"")]
        while message.get("more_body"):
            parts.append((message := await receive()).get("body", b""))
        if message["type"] != "http.request":
            raise Refusal(400, "The body broke off.")
        body, score = b"".join(parts), self.answers.one if is_one else self.answers.many
        is_small = len(body) <= SMALL_BODY
        if is_one and is_small:
            if with_reasons and not self.answers.has_quick_reasons:
                return await self.explained(self.answers.decide(body))
            return score(body, with_reasons)
        limiter = self.small if is_small else self.large
        return await to_thread.run_sync(score, body, with_reasons, limiter=limiter)


@lru_cache(16)
def _wants_reasons(query: bytes) -> bool:
    """A misspelt option must not pass for an applicant with nothing against them."""
    match parse_qsl(query.decode("latin-1").lower(), keep_blank_values=True):
        case [] | [("reasons", "false" | "0" | "no")]:
            return False
        case [("reasons", "true" | "1" | "yes" | "")]:
            return True
    raise Refusal(400, "The only option is reasons=true or reasons=false. Records go in the body.")


def _trouble(error: Exception) -> tuple[int, str]:
    if isinstance(error, Refusal):
        return error.status, str(error)
    if isinstance(error, RecursionError):
        return 400, "The body is nested too deeply. Send only the fields that the rules read."
    # An exception's own message may quote a cell, so only its type and its places are logged.
    _log.error("%s in\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return 500, "The server failed on this request. Its log says where."
