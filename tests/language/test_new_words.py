"""A file of the first release may use as names the words that became keywords later."""

import pytest

from fuzzyshell.language import format_text, parse, write
from fuzzyshell.model import Follows

WORDS = """table condition means assume sets adds date whole fixed shown reason order never withheld used on
purpose any at least round floor ceil days months years points odds doubling every""".split()  # noqa: SIM905

TEXT = """
input {0} from 0 to 10
    {0}\trises from 1 to 2
input kind one of other,
    {0}
    mild\tis {{ {0}: 0.5 }}
input x from 0 to 1
    {0} follows -x + 1
input z from 0 to 1
    {0} follows (z) height 0.5
let twice = 2 *
    {0} in "USD"
    {0}\tis gaussian(center 1, width 2)
    other\tfalls from 1 to 2
output y
    {0} = 3
    other\t= 4
rule {0} "Label"
    if {0} is {0} and kind is {0} and
       {0} > 1 and (x is {0} or not {0} < 2)
    then y is {0}
if {0} is not {0} then y = {0}
require y rises with {0}
example {0}
    given {0} = 1, kind = {0}
"""


@pytest.mark.parametrize("word", WORDS)
def test_a_new_word_is_still_a_name(word):
    model = parse(TEXT.format(word))
    assert [list(each.term) for each in model.variable.values()] == [
        [word], ["mild"], [word], [word], [word, "other"], [word, "other"]
    ]  # fmt: skip
    assert isinstance(model.variable["x"].term[word].form, Follows) and len(model.rules) == 2
    assert parse(format_text(TEXT.format(word))) == parse(write(model)) == model
