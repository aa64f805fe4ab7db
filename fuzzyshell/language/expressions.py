"""Builds formulas and conditions. After an error it goes on with a stand-in, to find the next one too."""

from __future__ import annotations

from lark import Token

from fuzzyshell.errors import did_you_mean
from fuzzyshell.language import limits
from fuzzyshell.language.dates import read_day
from fuzzyshell.language.orders import ordered_comparison, ordered_variable
from fuzzyshell.language.scope import Declared, FileScope, is_bare, label_of, suggestion
from fuzzyshell.language.spelling import category, identifier
from fuzzyshell.language.tokens import Piece, Syntax, branches, key, keyword, leaves, said, span_of
from fuzzyshell.model import (
    PERIODS,
    ROUNDINGS,
    And,
    AtLeast,
    Call,
    Choose,
    Compare,
    Condition,
    Degree,
    Formula,
    Is,
    IsMissing,
    Name,
    Named,
    Not,
    Number,
    OneOf,
    Or,
    Power,
    Product,
    Span,
    Sum,
)
from fuzzyshell.prose import plural

# How each function is called, and how many arguments it takes (None for two or more).
FUNCTIONS: dict[str, tuple[str, int | None]] = {
    **{name: (f"{name}(a, b, ...)", None) for name in ("min", "max")},
    **{name: (f"{name}(x)", 1) for name in ("abs", "sqrt", "exp", "log", "sin", "cos")},
    **{name: (f"{name}(x)", 1) for name in ROUNDINGS},
    **{name: (f"{name}(earlier, later)", 2) for name in PERIODS},
    "date": ("date(2024, 3, 31)", 3),
    "degree": ("degree(x is high)", 1),
    "choose": ("choose(x > 0, a, b)", 3),
}
_TAKES = {None: "two or more arguments", 1: "one argument", 2: "two arguments", 3: "three arguments"}
_MOST_DIGITS = 15  # that a float has
_STAND_IN = And(())


def formula(scope: FileScope, piece: Piece, depth: int = 0) -> Formula:
    if isinstance(piece, Token):
        return scope.number(piece) if piece.type == "NUMBER" else _name(scope, piece)
    piece, depth = _unbracketed(scope, piece, depth)
    if isinstance(piece, Token):
        return formula(scope, piece)
    parts, span = piece.children, span_of(piece)
    match piece.data:
        case "sum":
            terms = [formula(scope, part, depth) for part in parts[::2]]
            sign, first = "+", terms[0]
            if isinstance(first, Sum) and not isinstance(parts[0], Token) and parts[0].data == "signed":
                sign, terms[0] = first.signs, first.terms[0]
            return Sum(tuple(terms), sign + "".join(map(str, parts[1::2])), span=span)
        case "product":
            factors = [formula(scope, part, depth) for part in parts[::2]]
            return Product(tuple(factors), "*" + "".join(map(str, parts[1::2])), span=span)
        case "power":
            return Power(formula(scope, parts[0], depth), formula(scope, parts[2], depth), span=span)
        case "signed" if any(number.line == span.line for number in leaves(piece, "NUMBER")):
            return scope.number(piece)
        case "signed":
            return Sum((formula(scope, parts[1], depth),), str(parts[0]), span=span)
        case "call":
            return _call(scope, piece, depth)
    message = "This is a condition, but a number is needed here. Put it inside degree(...) for its degree."
    scope.error("not-a-number", message, piece)
    return Number(0)


def _unbracketed(scope: FileScope, piece: Piece, depth: int) -> tuple[Piece, int]:
    if depth >= limits.NESTING:
        message = f"This is nested over {limits.NESTING} levels deep. Name some of its parts with 'let'."
        raise scope.report.refusal(message, span_of(piece))
    while not isinstance(piece, Token) and piece.data == "bracket":
        piece = piece.children[1]
    return piece, depth + 1


def _name(scope: FileScope, token: Token, beside: str = "") -> Formula:
    """`beside` is what it is compared with, which may be the category that the author meant."""
    variable = scope.variable(token)
    if variable is None:
        return Number(0)
    if variable.categories.places:
        meant = variable.categories.get(beside) or next(reversed(variable.categories.places))
        test = f"{identifier(variable.name)} is {category(meant)}"
        fix = f"Test it with '{test}'. In a formula, 'degree({test})' gives 1 or 0."
        if variable.categories.get(beside) and not variable.block.all("yes_no"):
            fix += " To use '<' or '>', list its categories from low to high, and add 'in order'."
        scope.error("not-a-number", f"{variable.name} is not a number. {fix}", token)
    return Name(variable.name, span=span_of(token))


def _call(scope: FileScope, call: Syntax, depth: int) -> Formula:
    name, arguments, span = call.children[0], call.children[2::2], span_of(call)
    function = key(said(name))
    if function not in FUNCTIONS:
        fix = suggestion({"ln": "log", "if": "choose"}.get(function, function), FUNCTIONS)
        if scope.names.get(function):
            fix = " To multiply, put '*' before the bracket."
        scope.error("unknown-function", f"There is no function named '{said(name)}'.{fix}", name)
        return Number(0)
    usage, count = FUNCTIONS[function]
    if function == "round" and len(arguments) > 1:
        return _round(scope, call, depth)
    if len(arguments) != (count or max(len(arguments), 2)):
        scope.error("arguments", f"{function} takes {_TAKES[count]}, as in '{usage}'.", call)
        return Number(0)
    scope.has_dates |= function in (*PERIODS, "date")
    if function == "date":
        return read_day("-".join(map(said, arguments)), span, scope.report)
    if function not in ("degree", "choose"):
        _check_commas(scope, call)
        return Call(function, tuple([formula(scope, part, depth) for part in arguments]), span=span)
    test = condition(scope, arguments[0], depth)
    cases = [formula(scope, part, depth) for part in arguments[1:]]
    scope.nested.append(Choose(test, cases[0], cases[1], span=span) if cases else Degree(test, span=span))
    return scope.nested[-1]


def _round(scope: FileScope, call: Syntax, depth: int) -> Formula:
    match tuple(formula(scope, part, depth) for part in call.children[2::2]):
        case (_, Number(digits)) as arguments if digits % 1 == 0 and abs(digits) <= _MOST_DIGITS:
            return Call("round", arguments, span=span_of(call))
    message = f"round takes a formula and a whole number of places up to {_MOST_DIGITS}, as in 'round(x, 2)'."
    scope.error("arguments", message, call)
    return Number(0)


def _check_commas(scope: FileScope, call: Syntax) -> None:
    """`min(x, 0,5)`: a comma squeezed between digits, where the others have a space, is a decimal comma."""
    text = scope.report.text
    commas = [span_of(comma) for comma in leaves(call, "COMMA")]
    if any(text[comma.end] == " " for comma in commas):
        for comma in commas:
            if text[comma.start - 1].isdigit() and text[comma.end].isdigit():
                otherwise = "put a space after this comma if it parts two numbers"
                message = f"Write decimals with a point, or {otherwise}."
                scope.report.error("comma-in-number", message, comma)


def condition(scope: FileScope, piece: Piece, depth: int = 0) -> Condition:
    piece, depth = _unbracketed(scope, piece, depth)
    if not isinstance(piece, Token):
        parts, span = piece.children, span_of(piece)
        match piece.data:
            case "is_term" | "one_of":
                if (variable := scope.variable(parts[0])) is None:
                    return _STAND_IN
                return (_is if piece.data == "is_term" else _one_of)(scope, piece, variable)
            case "junction":
                joiners = [str(joiner).lower() for joiner in parts[1::2]]
                if len(set(joiners)) > 1:
                    _mixed(scope, piece, joiners)
                conditions = tuple([condition(scope, part, depth) for part in parts[::2]])
                return (And if joiners[0] == "and" else Or)(conditions, span=span)
            case "negation":
                return Not(condition(scope, parts[1], depth), span=span)
            case "comparison":
                return _comparison(scope, piece, depth)
            case "at_least":
                return _at_least(scope, piece, depth)
    elif name := scope.condition_names.get(said(piece)):
        return named_condition(scope, name, span_of(piece), depth)
    message = "This is not a condition. Test a variable, as in 'x is high', or compare, as in 'x > 3'."
    if isinstance(piece, Token) and (name := scope.names.get(said(piece))):
        known = scope.variables[name]
        for word in [*known.terms.places, *known.categories.places][-1:]:
            message = f"Say what {name} must be, as in '{identifier(name)} is {category(word)}'."
    elif isinstance(piece, Token):
        if scope.is_doubtful(piece):
            return _STAND_IN
        message += did_you_mean(said(piece), scope.conditions)
        for known in scope.variables.values():
            if known.terms.get(said(piece)) or known.categories.get(said(piece)):
                message = f"Name the variable in each condition, as in '{identifier(known.name)} is {piece}'."
    scope.error("not-a-condition", message, piece)
    return _STAND_IN


def named_condition(scope: FileScope, name: str, span: Span, depth: int = 0) -> Condition:
    """What a `condition` block means, read anew for the use of its name at `span`."""
    block = scope.conditions[name]
    if name in scope.expanding:
        cycle = " needs ".join([*scope.expanding[scope.expanding.index(name) :], name])
        scope.report.error("cycle", f"{name} depends on itself: {cycle}. Remove one of these links.", span)
        return _STAND_IN
    if (line := scope.single(block.all("means"), "What it means")) is None:
        if block.damaged:
            scope.report.errors += 1
        else:
            scope.error("empty", "This condition says nothing. Add a line 'means ...' under it.", block.head)
        return _STAND_IN
    scope.expanded += sum(len(leaves(tree)) for tree in line.iter_subtrees())
    if scope.expanded > limits.EXPANDED:
        message = f"Written out, the named conditions come to over {limits.EXPANDED:,} words and signs."
        raise scope.report.refusal(f"{message} Put a long one in a 'let', with degree(...).", span)
    scope.expanding.append(name)
    meaning = condition(scope, line.children[1], depth)
    scope.expanding.pop()
    return Named(name, meaning, label_of(block.head), span=span)


def _at_least(scope: FileScope, tree: Syntax, depth: int) -> Condition:
    count, parts = scope.number(tree.children[2]).value, tree.children[5::2]
    if len(parts) > limits.COUNTED:
        raise scope.report.refusal(f"'at least' takes {limits.COUNTED} conditions at most.", span_of(tree))
    conditions = tuple([condition(scope, part, depth) for part in parts])
    if not (count.is_integer() and 1 <= count <= len(parts)):
        message = f"The brackets hold {plural(len(parts), 'condition')}, so this must be a whole number"
        scope.error("arguments", f"{message} from 1 to {len(parts)}.", tree.children[2])
        return _STAND_IN
    return AtLeast(int(count), conditions, span=span_of(tree))


def _compared(scope: FileScope, side: Piece, depth: int) -> Formula:
    """Text on one side of a comparison is a date."""
    if not (isinstance(side, Token) and side.type == "STRING"):
        return formula(scope, side, depth)
    if not said(side)[:1].isdigit():
        message = "Text cannot be compared with a number. Test a term or a category with 'is'."
        scope.error("not-a-number", message, side)
        return Number(0)
    scope.has_dates = True
    return read_day(said(side), span_of(side), scope.report)


def _comparison(scope: FileScope, tree: Syntax, depth: int) -> Condition:
    if any(ordered_variable(scope, side) for side in tree.children[::2]):
        return ordered_comparison(scope, tree)
    left, right = tree.children[0], tree.children[2]
    name = scope.names.get(said(left)) if isinstance(left, Token) and left.type == "NAME" else None
    if name and isinstance(left, Token) and scope.variables[name].categories.places:
        _name(scope, left, said(right) if isinstance(right, Token) else "")
        return _STAND_IN  # in `record = clean`, the category is no second error
    sides = [_compared(scope, part, depth) for part in tree.children[::2]]
    return Compare(tuple(sides), tuple(map(str, tree.children[1::2])), span=span_of(tree))


def _mixed(scope: FileScope, tree: Syntax, joiners: list[str]) -> None:
    spans = map(span_of, tree.children[::2])
    texts = [" ".join(scope.report.text[span.start : span.end].split()) for span in spans]
    at = next(index for index, joiner in enumerate(joiners) if joiner != joiners[0])

    def reading(inner: str, outer: str) -> str:
        groups = [[texts[0]]]
        for joiner, text in zip(joiners, texts[1:], strict=True):
            if joiner == outer:
                groups.append([])
            groups[-1].append(text)
        return f" {outer} ".join(f"({f' {inner} '.join(g)})" if len(g) > 1 else g[0] for g in groups)

    if sum(map(len, texts)) > 300:
        texts, joiners = ["..."] * 3, joiners[at - 1 : at + 1]
    readings = f"'{reading('and', 'or')}' or '{reading('or', 'and')}'"
    message = f"'and' mixed with 'or' can be read in two ways. Add brackets: write either {readings}."
    scope.error("and-with-or", message, tree.children[2 * at + 1])


def _is(scope: FileScope, tree: Syntax, variable: Declared) -> Condition:
    *marks, word = branches(tree)
    hedges, name, span = tuple(map(keyword, marks)), variable.name, span_of(tree)
    declared = variable.terms.get(said(word)) or variable.categories.get(said(word))
    if is_bare(word, "missing", "known"):
        if declared and variable.block.all("counts_as", "skips_rules"):
            opposite = "known" if is_bare(word, "missing") else "missing"
            message = (
                f"{name} is optional and also has a term '{declared}', so this could mean either. Write "
                f"`{declared}` in backticks for the term, or 'is not {opposite}'."
            )
            scope.error("ambiguous", message, word)
        elif not declared:
            if set(hedges) - {"not"}:
                scope.error("hedge", f"A value is {said(word)} or it is not, so only 'not' fits here.", tree)
            return IsMissing(name, is_bare(word, "missing") == (len(hedges) % 2 == 0), span=span)
    if declared in variable.levels:
        fix = f"Compare {name} with a number, or add a shape."
        scope.error("level", f"'{declared}' is a level, which has no degree. {fix}", word)
    elif not declared and leaves(word, "NUMBER") and not variable.categories.places:
        scope.error("unknown-term", f"To compare {name} with a number, write '=' in place of 'is'.", tree)
    elif not declared and variable.bands.get(said(word)):
        message = f"'{said(word)}' is a band, and conditions do not test bands. Compare {name} with a number."
        scope.error("unknown-term", message, word)
    elif not declared:
        what = "category" if variable.categories.places and not variable.terms.places else "term"
        scope.member(word, variable, what, variable.terms, variable.categories)
    return Is(name, declared or said(word), hedges, span=span)


def _one_of(scope: FileScope, tree: Syntax, variable: Declared) -> Condition:
    if not variable.categories.places:
        message = f"'one of' lists categories, but {variable.name} is a number. Join its tests with 'or'."
        scope.error("not-a-category", message, tree)
        return _STAND_IN
    words = [scope.member(word, variable, "category", variable.categories) for word in branches(tree, "word")]
    test = OneOf(variable.name, tuple(dict.fromkeys(words)), span=span_of(tree))
    hedges = branches(tree, "hedge")
    if any(keyword(hedge) != "not" for hedge in hedges):
        scope.error("hedge", "A category is in the list or it is not, so only 'not' fits here.", tree)
    return Not(test, span=test.span) if len(hedges) % 2 else test
