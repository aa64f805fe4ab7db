"""The application: the guard, then scoring, then the few pages that never change."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Iterable

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from fuzzyshell.explaining.explanation import Explainer
from fuzzyshell.feeds import FeedLike, as_feed
from fuzzyshell.rulebase import RulesLike, as_rulebase
from fuzzyshell.server.answers import Answer, Answers
from fuzzyshell.server.guard import MOST_BYTES, RequestGuard
from fuzzyshell.server.schema import openapi
from fuzzyshell.server.scoring import Scoring

Endpoint = Callable[[Request], Awaitable[Response]]

PATHS = {
    "POST /infer": "Score one record. Add ?reasons=true for the reasons.",
    "POST /batch": "Score a list of records.",
    "GET /health": "Whether the server is up.",
    "GET /openapi.json": "The OpenAPI schema.",
}


def create_app(
    rules: RulesLike,
    explainer: Explainer | None = None,
    *,
    hosts: Iterable[str] = (),
    most_bytes: int = MOST_BYTES,
    feed: FeedLike | None = None,
) -> FastAPI:
    """Returns the ASGI application that `fuzzyshell serve` runs, for a server of your own choice.

    Args:
        rules: A rule base, or the path of its file. The file is read once.
        explainer: What gives the reasons for `?reasons=true`. By default `Explainer(rules)`.
        hosts: The host names that clients may use, besides `localhost` and IP addresses.
        most_bytes: The size of the largest request body that is accepted.
        feed: A feed, or the path of its file. Records then come with the keys that it reads.
    """
    rules = as_rulebase(rules)
    feed = None if feed is None else as_feed(feed)
    answers = Answers(rules, explainer or Explainer(rules), feed)

    async def misdirected(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        message = f"{error.detail}. This server answers {', '.join(PATHS)}."
        response = _response(answers.stamped(error.status_code, {"error": message}))
        response.headers.update(error.headers or {})
        return response

    schema = openapi(rules, feed)
    # With no schema of its own, FastAPI also leaves out its documentation pages, which load from a CDN.
    app = FastAPI(openapi_url=None, exception_handlers={HTTPException: misdirected})
    app.add_route("/health", _fixed(answers.stamped(200, {"status": "ok"})))
    app.add_route("/openapi.json", _fixed((200, json.dumps(schema | {"x-sha256": rules.sha256}))))
    app.add_route("/", _fixed(answers.stamped(200, {"title": schema["info"]["title"], "paths": PATHS})))
    app.add_middleware(Scoring, answers=answers)
    app.add_middleware(
        RequestGuard, hosts=tuple(hosts), most_bytes=most_bytes, stamp={"sha256": rules.sha256}
    )
    return app


def _response(answer: Answer) -> Response:
    return Response(answer[1], answer[0], media_type="application/json")


def _fixed(answer: Answer) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return _response(answer)

    return endpoint
