"""The routes. They read their own bodies, since validating a record twice would cost more than scoring it."""

from __future__ import annotations

import json
import logging
import traceback
from collections.abc import Awaitable, Callable, Iterable
from functools import lru_cache
from urllib.parse import parse_qsl

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from fuzzyshell.analysis.explanation import Explainer
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.server.answers import Answer, Answers
from fuzzyshell.server.bodies import Refusal
from fuzzyshell.server.guard import MOST_BYTES, Guard
from fuzzyshell.server.schema import openapi

Endpoint = Callable[[Request], Awaitable[Response]]

SMALL_BODY = 16_000  # bytes
PATHS = {
    "POST /infer": "Score one record. Add ?reasons=true for the reasons.",
    "POST /batch": "Score a list of records.",
    "GET /health": "Whether the server is up.",
    "GET /openapi.json": "The OpenAPI schema.",
}

_log = logging.getLogger("fuzzyshell.server")


def create_app(
    rules: RuleBase,
    explainer: Explainer | None = None,
    *,
    hosts: Iterable[str] = (),
    most_bytes: int = MOST_BYTES,
) -> FastAPI:
    """`explainer` gives the reasons, and `hosts` are names to answer to besides `localhost`."""
    answers = Answers(rules, explainer or Explainer(rules))
    # Threads share one interpreter, so more of them would only slow the health check. Large bodies take
    # turns apart from small ones, which then never wait behind them.
    small, large = CapacityLimiter(2), CapacityLimiter(1)

    def scoring(score: Callable[[bytes, bool], Answer], is_quick: bool) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            try:
                body = await request.body()
                with_reasons = _wants_reasons(request.scope["query_string"])
                is_small = len(body) <= SMALL_BODY
                if is_quick and is_small and not with_reasons:
                    return _response(score(body, False))
                limiter = small if is_small else large
                return _response(await to_thread.run_sync(score, body, with_reasons, limiter=limiter))
            except Exception as error:
                status, message = _trouble(error)
                return _response(answers.stamped(status, {"error": message}))

        return endpoint

    async def misdirected(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        message = f"{error.detail}. This server answers {', '.join(PATHS)}."
        response = _response(answers.stamped(error.status_code, {"error": message}))
        response.headers.update(error.headers or {})
        return response

    schema = openapi(rules)
    # With no schema of its own, FastAPI also leaves out its documentation pages, which load from a CDN.
    app = FastAPI(openapi_url=None, exception_handlers={HTTPException: misdirected})
    app.add_route("/infer", scoring(answers.one, is_quick=True), ["POST"])
    app.add_route("/batch", scoring(answers.many, is_quick=False), ["POST"])
    app.add_route("/health", _fixed(answers.stamped(200, {"status": "ok"})))
    app.add_route("/openapi.json", _fixed((200, json.dumps(schema | {"x-sha256": rules.sha256}))))
    app.add_route("/", _fixed(answers.stamped(200, {"title": schema["info"]["title"], "paths": PATHS})))
    app.add_middleware(Guard, hosts=tuple(hosts), most_bytes=most_bytes, stamp={"sha256": rules.sha256})
    return app


def _response(answer: Answer) -> Response:
    return Response(answer[1], answer[0], media_type="application/json")


def _fixed(answer: Answer) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return _response(answer)

    return endpoint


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
    match error:
        case Refusal():
            return error.status, str(error)
        case RecursionError():
            return (
                400,
                "The body is nested too deeply. A record holds only numbers, text, true, false and null.",
            )
        case ClientDisconnect():
            return 400, "The body broke off."
    # An exception's own message may quote a cell, so only its type and its places are logged.
    _log.error("%s in\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return 500, "The server failed on this request. Its log says where."
