import hashlib
import json
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import jsonschema
import pytest
from fastapi.testclient import TestClient

import fuzzyshell
from fuzzyshell.cli import main
from fuzzyshell.explaining import explanation
from fuzzyshell.files import shipped
from fuzzyshell.server import bodies
from fuzzyshell.server.answers import Answers
from fuzzyshell.server.app import create_app

RULES = """
input income "Income" from 0 to 1_000_000 in "USD"
    column "Yearly Income"
    high rises from 0 to 100_000
input model_config one of clean, "90 days late"
    optional, counts as "90 days late"
    missing when -9
input bankrupt yes or no
output score from 0 to 100
    higher is better
    band "Decline" below 50
    band "Accept" otherwise
if income is high then score += 80
if model_config is clean then score += 20
policy "Bankruptcy" if bankrupt is yes then score is "Decline"
"""
GOOD = {"income": 50_000, "model_config": "clean", "bankrupt": False}
MESSY = [
    json.dumps(GOOD),
    '{"YEARLY income": " 50000 ", "Model Config": "CLEAN ", "bankrupt": "n", "note": {"a": [1]}}',
    '{"income": "1,500", "bankrupt": 1}',
    '{"income": 1, "model_config": -9, "bankrupt": "yes"}',
    '{"income": 1, "model_confg": "clean", "bankrupt": "no"}',
    '{"income": 1, "income": 2, "bankrupt": "no"}',
    '{"income": 1e999, "bankrupt": "no"}',
    '{"income": true, "bankrupt": [0]}',
    '{"income": "\\ud800", "bankrupt": "no"}',
    "{}",
]


def client_for(text, **options):
    return TestClient(create_app(fuzzyshell.loads(text), **options), base_url="http://localhost")


@pytest.fixture(scope="module")
def client():
    with client_for(RULES) as client:
        yield client


def test_a_record_is_scored(client):
    answer = client.post("/infer", json=GOOD)
    assert answer.status_code == 200
    assert [answer.json()["outputs"]["score"][key] for key in ("value", "band")] == [60, "Accept"]


def test_a_batch_gives_each_item_what_it_gets_alone(client):
    records = [{"income": "50.000", "bankrupt": "no"}, {"income": "2,5", "bankrupt": "no"}]
    alone = [client.post("/infer", json=record).json() for record in records]
    answer = client.post("/batch", json=[records[0], None, records[1], [1], "text"])
    results = answer.json()["results"]
    assert answer.status_code == 200
    assert [results[at] | {"sha256": alone[0]["sha256"]} for at in (0, 2)] == alone
    assert [results[at]["error"].partition(",")[0] for at in (1, 3, 4)] == [
        "This item is null",
        "This item is a list",
        "This item is 'text'",
    ]
    assert client.post("/batch", json=[5]).json()["errors"] == 1


@pytest.mark.parametrize("body", [*MESSY, f"[{','.join(MESSY)}]"])
def test_records_are_read_as_infer_reads_them(client, body, tmp_path, capsys):
    (tmp_path / "r.frules").write_text(RULES)
    (tmp_path / "d.json").write_text(body)
    with pytest.raises(SystemExit):
        main(["infer", str(tmp_path / "r.frules"), str(tmp_path / "d.json"), "--format", "json"])
    expected = json.loads(capsys.readouterr().out)
    if isinstance(expected, list):
        answer = client.post("/batch", content=body).json()
        assert [{key: each[key] for key in expected[0]} for each in answer["results"]] == expected
        assert answer["errors"] == sum(bool(each["error"]) for each in expected) > 0
    else:
        answer = client.post("/infer", content=body)
        assert {key: answer.json()[key] for key in expected} == expected
        assert answer.status_code == (422 if expected["error"] else 200)


def test_a_bad_record_names_its_fields(client):
    answer = client.post("/infer?reasons=true", json=GOOD | {"income": -1, "bankrupt": "perhaps"})
    assert answer.status_code == 422
    assert [fault["field"] for fault in answer.json()["faults"]] == ["income", "bankrupt"]


def test_reasons_come_on_request_and_alike_in_a_batch(client):
    records = [GOOD | {"income": 1000, "bankrupt": True}, {}, GOOD | {"model_config": None}]
    alone = [client.post("/infer?reasons=true", json=record).json()["reasons"] for record in records]
    assert [each["label"] for each in alone[0]] == ["Bankruptcy", "Income"]
    assert [
        each["reasons"] for each in client.post("/batch?reasons=1", json=records).json()["results"]
    ] == alone
    assert "reasons" not in client.post("/infer?reasons=false", json=GOOD).json()


def test_without_a_direction_it_scores_but_gives_no_reasons():
    client = client_for(re.sub("higher is better|policy.*", "", RULES))
    assert client.post("/infer", json=GOOD).status_code == 200
    answer = client.post("/infer?reasons=true", json=GOOD)
    assert answer.status_code == 400 and "higher is better" in answer.json()["error"]


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/infer", "", 400, "line 1, column 1"),
        ("/infer", '{"income": 1,\n oops}', 400, "line 2, column 2"),
        ("/infer", '{"income": NaN}', 400, "write null"),
        ("/batch", '[{"income": -Infinity}]', 400, "-Infinity"),
        ("/infer", '{"income":' + "[" * 100_000, 400, "nested too deeply"),
        ("/infer", '{"income":' + "9" * 5000 + "}", 400, "digits"),
        ("/infer", b"\x1f\x8b\x08\x00", 400, "UTF-8"),
        ("/infer", "{" + '"a":1,' * 50_000 + '"a":1}', 400, "repeats"),
        ("/infer", json.dumps(dict.fromkeys(range(20_000))), 413, "different keys"),
        ("/batch", json.dumps([{"inner": dict.fromkeys(range(20_000))}]), 413, "different keys"),
        ("/infer", " " * 10_000_001, 413, "10,000,000 bytes"),
        ("/batch", json.dumps([{}] * (bodies.MOST_RECORDS + 1)), 413, "100,000 records"),
        ("/infer", "[{}]", 422, "/batch"),
        ("/infer", "3", 422, "one record"),
        ("/batch", "{}", 422, "/infer"),
        ("/infer?reason=true", "{}", 400, "reasons=true"),
        ("/score", "{}", 404, "POST /infer"),
        ("/health", "{}", 405, "GET /health"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_a_clear_answer_with_the_hash(client, path, body, status, words):
    answer = client.post(path, content=body)
    assert (answer.status_code, answer.json()["sha256"]) == (
        status,
        hashlib.sha256(RULES.encode()).hexdigest(),
    )
    assert words in answer.json()["error"]


def test_no_depth_of_nesting_is_a_server_error(client):
    for depth in range(880, 1010, 3):
        body = '{"income":' + "[" * depth + "]" * depth + "}"
        assert client.post("/infer", content=body).status_code in (400, 422)


def test_scoring_takes_only_post(client):
    answer = client.get("/infer")
    assert (answer.status_code, answer.headers["allow"]) == (405, "POST")


def test_there_is_no_page_that_loads_from_elsewhere(client):
    assert [client.get(path).status_code for path in ("/docs", "/redoc", "/")] == [404, 404, 200]


def validator(client, name):
    document = client.get("/openapi.json").json()
    return jsonschema.Draft202012Validator({"$ref": f"#/components/schemas/{name}"} | document)


def test_the_schema_is_made_from_the_inputs(client):
    record = validator(client, "Record")
    assert record.is_valid(GOOD) and record.is_valid({"income": 0, "bankrupt": "no", "model_config": -9})
    for change in ({"income": -1}, {"income": None}, {"model_config": "dirty"}, {"bankrupt": "perhaps"}):
        assert not record.is_valid(GOOD | change)


@pytest.mark.parametrize("name", ["mortgage", "mortgage_ten_factor", "personal_loan", "sovereign"])
def test_answers_keep_to_the_schema(name):
    client = client_for((shipped("rulebases") / f"{name}.frules").read_text(encoding="utf-8"))
    record = json.loads((shipped("rulebases") / "samples" / f"{name}.json").read_text())
    validator(client, "Record").validate(record)
    validator(client, "Answer").validate(client.post("/infer?reasons=true", json=record).json())
    validator(client, "Batch").validate(client.post("/batch?reasons=true", json=[record, {}]).json())


def test_a_failure_logs_no_data(client, monkeypatch, caplog):
    monkeypatch.setattr(fuzzyshell.RuleBase, "decide", lambda rules, record, feed: float(record["name"]))
    answer = client.post("/infer", json={"name": "a private word"})
    assert answer.status_code == 500 and "ValueError" in caplog.text
    assert "private" not in caplog.text + answer.text


def test_a_large_batch_holds_up_nothing_else(monkeypatch):
    begun, released, many = threading.Event(), threading.Event(), Answers.many

    def held(self, body, with_reasons):
        if len(body) > 1000:
            begun.set()
            assert released.wait(20)
        return many(self, body, with_reasons)

    monkeypatch.setattr(Answers, "many", held)
    with client_for(RULES) as client, ThreadPoolExecutor(1) as pool:
        large = pool.submit(client.post, "/batch", json=[GOOD] * 1000)
        assert begun.wait(20)
        others = [client.get("/health"), client.post("/infer", json=GOOD), client.post("/batch", json=[GOOD])]
        assert [each.status_code for each in others] == [200] * 3 and not large.done()
        released.set()
        assert len(large.result().json()["results"]) == 1000


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_the_command_serves_on_loopback_and_logs_no_data(tmp_path):
    (path := tmp_path / "r.frules").write_bytes(RULES.replace("\n", "\r\n").encode("utf-16"))
    command = [sys.executable, "-m", "fuzzyshell", "serve", path, "--max-bytes", "200", "--port"]
    server = subprocess.Popen([*command, "0"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    try:
        url, port = re.search(r"(http://127\.0\.0\.1:(\d+))", server.stdout.readline()).groups()
        with httpx.Client(base_url=url, trust_env=False, timeout=30) as client:
            assert client.get("/health").json()["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
            assert client.post("/infer", json=GOOD | {"income": "private"}).status_code == 422
            assert client.post("/infer?income=private", json=GOOD).status_code == 400
            assert client.post("/infer", content=iter([b" " * 150] * 2)).status_code == 413
            assert client.post("/infer", content=iter([json.dumps(GOOD).encode()])).status_code == 200
            assert client.get("/health", headers={"Host": "other.test"}).status_code == 403
            assert (
                client.post("/infer", json=GOOD, headers={"Origin": "http://other.test"}).status_code == 403
            )
        second = subprocess.run([*command, port], capture_output=True, text=True, timeout=60)
        assert second.returncode == 2 and "--port" in second.stderr
    finally:
        server.send_signal(signal.SIGINT)
        printed = server.communicate(timeout=30)[0]
    assert server.returncode == 0 and "private" not in printed and "Traceback" not in printed


def test_a_repeated_key_is_named_as_it_was_sent(client):
    answer = client.post("/infer", content='{"income": 1, "income": 2, "bankrupt": "no"}')
    assert answer.status_code == 422 and "The 2 keys named 'income' match" in answer.json()["error"]


def test_only_reasons_wait_for_the_reference(monkeypatch):
    go, search = threading.Event(), explanation.from_rules
    waits = []

    def held_up(*given):
        waits.append(go.wait(10))
        return search(*given)

    monkeypatch.setattr(explanation, "from_rules", held_up)
    client = client_for(RULES)
    assert client.post("/infer", json=GOOD).status_code == 200
    go.set()
    assert client.post("/infer?reasons=true", json=GOOD | {"income": 1}).json()["reasons"]
    assert waits == [True]


def test_the_application_can_be_made_from_a_path():
    path = shipped("rulebases") / "mortgage.frules"
    health = TestClient(create_app(path), base_url="http://localhost").get("/health").json()
    assert health["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
