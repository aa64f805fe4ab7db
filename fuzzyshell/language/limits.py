"""How large a rule base may be. Each limit is far above what people write or programs generate."""

CHARACTERS = 10_000_000
STATEMENT_TOKENS = 100_000  # words, numbers and signs in one statement
TOKEN_CHARACTERS = 2_000  # in one name, number or quoted text
NESTING = 100  # brackets, calls, powers and signs inside one another
VARIABLES = 10_000
TERMS = 1_000  # of one variable
RULES = 100_000
TABLE_ROWS = 10_000
CELLS = 200_000  # in all the tables of a file, with their tests
COUNTED = 100  # conditions in one `at least N of`
EXPANDED = 200_000  # words and signs, counting those of a named condition again at each use
CHAIN = 500  # variables, each computed from the one before
ERRORS = 50  # reported in one run
