"""JSON records that are read by column give what each record gives alone."""

import json
import random
from decimal import Decimal

import numpy as np
import pytest

from fuzzyshell import Feed, UsageError, loads
from fuzzyshell.datasets.data import Data
from fuzzyshell.tables import json_records, open_table, read_table
from fuzzyshell.tables.json_columns import AlikeRecords, RecordLayout
from fuzzyshell.tables.scoring import score_table

RULES = loads("""
input amount from -1e12 to 1e12
    optional, counts as 1
    missing when 999
input count from 0 to 50
    optional, counts as 2
input `größe (m)`
input grade one of 1, 2, good
    optional, counts as good
input owner yes or no
input opened date
    optional, skips rules
input absent
    optional, counts as 3
output y
always y += amount + count + `größe (m)` + absent
if grade is good and owner is yes then y += 1
if opened < "2020-01-01" then y += 2
""")
USUAL = {
    "amount": ["12.5", "999", "-0.0", "1e3", "2.5E-7", "null", "7", "2e12"],
    "count": ["1", "0", "51", "null", "-0"],
    "größe (m)": ['"1,5"', '"1.500"', '"2.25"', '"x"', '""', '"n/a"', "null"],
    "grade": ["1", "2", "7", "null"],
    "owner": ["true", "false", "null"],
    "opened": ['"2019-03-04"', '"2021-03-04"', '"03/04/2021"', "null"],
    "note": ['"1,25"', '"a \\"b\\" \\\\ \\u00e9\\n"', '"é {"', "null"],
}
ODD = ["NaN", "1e999", "1" * 25, "0.1234567890123456789", '"5"', "true", "2.5", "[1]", '{"absent": 4}']
ODD += [
    '"{\\"absent\\": 4}"',
    '"\\u007b\\"absent\\": 4}"',
    '"\\ud800"',
    '1, "count": 2',
    '1, "absent_value": 2',
]


def lines_of(seed, size=400):
    choose = random.Random(seed)
    for _ in range(size):
        values = {key: choose.choice(each) for key, each in USUAL.items()}
        if choose.random() < 0.02:
            values[choose.choice(list(USUAL))] = choose.choice(ODD)
        yield "{" + ", ".join(f"{json.dumps(k, ensure_ascii=seed % 2)}: {v}" for k, v in values.items()) + "}"


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(json_records, "BLOCK_CELLS", 800)


def results(path):
    with open_table(path) as table:
        blocks = list(score_table(RULES, table))
        lines = [line for each in blocks for line in each.json_lines(True)]
        rows = sum(len(table.frame(each.block)) for each in blocks)
    return lines, rows, sum(isinstance(each.block.rows, AlikeRecords) for each in blocks)


@pytest.mark.parametrize("seed", range(4))
def test_columns_give_what_records_give(seed, tmp_path, monkeypatch):
    ending = ["\n", "\r\n", "\n\n", " \n"][seed]
    (path := tmp_path / "d.jsonl").write_bytes(ending.join(lines_of(seed)).encode())
    *found, by_column = results(path)
    monkeypatch.setattr(RecordLayout, "of", lambda records: None)
    assert by_column > 2 and results(path) == (*found, 0)


@pytest.mark.parametrize("seed", range(4))
def test_so_do_the_items_of_a_list(seed, tmp_path, monkeypatch):
    between, indent = [(",", " "), (",\n", "\n    "), ("\r\n , ", " \r\n\t"), (", ", "\t")][seed]
    items = [line.replace(', "', f',{indent}"') for line in lines_of(seed)]
    items[200] = items[200].replace('"note": ', '"note": "},{", "more": ')
    (path := tmp_path / "d.json").write_bytes(f"[{between.join(items)}\n]".encode())
    *found, by_column = results(path)
    monkeypatch.setattr(RecordLayout, "of", lambda records: None)
    assert by_column > 2 and results(path) == (*found, 0)


@pytest.mark.parametrize("broken", ['{"note": "a"} {"note": "a"}', '{"note": "a\nb"}', ',{"note": "a"}'])
def test_a_broken_item_far_down_is_named(broken, tmp_path):
    items = '{"note": "a"},\n' * 300
    (path := tmp_path / "d.json").write_text(f'[{items}{broken},\n{items}{{"note": "a"}}]')
    with pytest.raises(UsageError, match="line 301, column"):
        RULES.infer_many(path)


@pytest.mark.parametrize("key", ["absent_value", "loan.absent", "absnt"])
def test_a_key_that_may_be_an_input_refuses_every_record(key, tmp_path):
    record = {"größe (m)": 1, "owner": True, key: 5}
    (path := tmp_path / "d.jsonl").write_text((json.dumps(record) + "\n") * 100)
    assert list(RULES.infer_many(path).errors.values()) == [RULES.decide(record).error] * 100


def test_data_to_learn_from_is_read_as_data_to_score(tmp_path):
    lines = [line for line in lines_of(0, 200) if line.count('"count"') == 1]  # a table has no repeated key
    (path := tmp_path / "d.jsonl").write_text("\n".join(lines), encoding="utf-8")
    alone = [RULES.decide(json.loads(line)).encoded[:6] for line in lines]
    np.testing.assert_array_equal(np.transpose(Data(path).encode(RULES.model.inputs[:6]).columns), alone)


@pytest.mark.parametrize(
    "last", ["0.30000000000000004", "0.1234567890123456789", "-1.00000000000000000001e-5"]
)
def test_a_table_keeps_every_digit(last, tmp_path):
    (path := tmp_path / "d.jsonl").write_text('{"x": 0.5}\n' * 100 + f'{{"x": {last}}}\n')
    assert Decimal(str(read_table(path)["x"][-1])) == Decimal(last)


@pytest.mark.parametrize("odd", ['"n/a"', '"2,5"'])
@pytest.mark.parametrize("place", [0, 150, 299])
def test_a_column_of_a_table_has_one_decimal_mark_in_every_block(odd, place, tmp_path):
    cells = [odd if at == place else "1.234" for at in range(300)]
    (path := tmp_path / "d.jsonl").write_text("".join(f'{{"x": {x}, "note": "1,5"}}\n' for x in cells))
    with open_table(path) as table:
        written = {str(cell) for block in table.blocks() for cell in table.frame(block)["x"]}
    assert written == {json.loads(odd), "1,234" if "," in odd else "1.234"}


def test_every_digit_is_read(tmp_path):
    generator = np.random.default_rng(0)
    numbers = (generator.normal(size=600) * 10.0 ** generator.integers(-20, 12, 600)).tolist()
    (path := tmp_path / "d.jsonl").write_text("".join(f'{{"given":{x!r}}}\n' for x in numbers))
    rules = loads("input x\noutput y\nalways y += x\n")
    assert rules.infer_many(path, feed=Feed("x = given"))["y"].value.tolist() == numbers


def test_a_broken_line_far_down_is_named(tmp_path):
    (path := tmp_path / "d.jsonl").write_text('{"count": 1}\n' * 300 + '{"count": 01}\n{"count": 1}\n')
    with pytest.raises(UsageError, match="line 301, column 12"):
        RULES.infer_many(path)
