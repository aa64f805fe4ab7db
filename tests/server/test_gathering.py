"""Requests for reasons that wait together are answered together, and each gets its own."""

import asyncio
import csv

import httpx

import fuzzyshell
from fuzzyshell.files import shipped
from fuzzyshell.server.app import create_app
from fuzzyshell.server.gathering import Gathering


async def together(function, items):
    return await asyncio.gather(*map(function, items), return_exceptions=True)


def test_those_who_wait_share_one_call():
    calls = []

    def doubled(items):
        calls.append(items)
        return [2 * item for item in items]

    assert asyncio.run(together(Gathering(doubled), range(9))) == list(range(0, 18, 2))
    assert len(calls) <= 2 and sum(map(len, calls)) == 9


def test_a_failure_leaves_nobody_waiting():
    gathering = Gathering(lambda items: [1 / item for item in items])
    first, *others = asyncio.run(together(gathering, [0, 1, 2]))
    assert isinstance(first, ZeroDivisionError) and others == [1, 0.5]


def test_each_request_gets_what_it_would_get_alone():
    path = shipped("rulebases") / "conforming.frules"
    records = [*csv.DictReader((path.parent / "samples" / "conforming.csv").read_text().splitlines()), {}]

    async def answers():
        transport = httpx.ASGITransport(create_app(path))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:

            async def ask(record):
                answer = await client.post("/infer?reasons=true", json=record)
                return answer.status_code, answer.json()

            return await together(ask, [*records, []]), [await ask(each) for each in [*records, []]]

    at_once, alone = asyncio.run(answers())
    assert at_once == alone and [status for status, _ in alone[:11]] == [200] * 10 + [422]
    expected = fuzzyshell.reasons(path, records).to_dict()["reasons"]
    assert [document["reasons"] for _, document in at_once[:11]] == expected
