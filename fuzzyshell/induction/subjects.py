"""The subjects under which a rule file groups its inputs and rules, as a credit analyst would."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from fuzzyshell.datasets.dictionary import ColumnEntry
from fuzzyshell.datasets.identifiers import words_of
from fuzzyshell.model import Input

OTHER, COMBINED = "Other inputs", "Several subjects together"

# The first subject with a word in the header wins. A word that ends in * may go on.
_SUBJECTS = {
    "Outside ratings": "fico bureau grade subgrade rating score",
    "Payment record": "delinq* delq dlq derog* late overdue arrears dpd bankrupt* collection* history record "
    "records defaults",
    "Profitability": "profit* ebit* margin earnings roa roe",
    "Liquidity and turnover": "quick liquidity inventory receivables working sales",
    "Leverage": "liabilities equity capital leverage gearing",
    "Collateral": "ltv cltv collateral property appraised price value downpayment guarantor cosigner",
    "Income and debts": "income inc salary wage* dti debt* obligations expense* dependants dependents "
    "mortgage",
    "Use of credit": "inq* enquir* trade* lines line util* revol* balance bal limit",
    "Savings": "saving* checking asset* worth reserves cash deposit*",
    "Stability": "job emp employ* occupation seniority residence address housing home homeownership owner",
    "The loan": "loan amount amnt term duration purpose reason int apr installment instalment",
}


def subjects_of(inputs: Iterable[Input], entries: Mapping[str, ColumnEntry]) -> dict[str, str]:
    """Each input's subject: the one that a dictionary gives, or else the one that its words suggest."""
    return {each.name: entries.get(each.name, ColumnEntry()).subject or _suggested(each) for each in inputs}


def _suggested(variable: Input) -> str:
    for words in (words_of(variable.name), words_of(variable.title)):
        for subject, keys in _SUBJECTS.items():
            if any(_matches(word, key) for word in words for key in keys.split()):
                return subject
    return OTHER


def _matches(word: str, key: str) -> bool:
    return word.startswith(key[:-1]) if key.endswith("*") else word == key
