"""Pieces of translated expressions, and the checks on their types."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass

from testbed.designers.weaver.attributes import UNITS, Attribute

_ORDERS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
COMPARISONS = {**_ORDERS, ast.Eq: "==", ast.NotEq: "!="}


class ExpressionError(ValueError):
    pass


@dataclass(frozen=True)
class Term:
    """Translated code, and what it stands for."""

    code: str
    type: str = "number"  # as an attribute's
    among: frozenset[str] = frozenset()  # a reference's kinds, or a choice's words

    @classmethod
    def of(cls, code: str, attribute: Attribute) -> "Term":
        return cls(code, attribute.type, frozenset(attribute.to or attribute.of))


CONSTANTS = {
    "true": Term("True", "flag"),
    "false": Term("False", "flag"),
    "none": Term("0", "reference"),
    "unlimited": Term("inf"),
}
Scope = Mapping[str, Term]


def listed(among: frozenset[str]) -> str:
    return " or ".join(sorted(among))


def numeric(term: Term) -> Term:
    if term.type not in UNITS and term.type != "flag":
        raise ExpressionError(f"a {term.type} is used as a number")
    return term if term.type in UNITS else Term(term.code)


def common(code: str, terms: list[Term]) -> Term:
    """The type that the terms share. Plain numbers and flags go with any amount."""
    types = {term.type for term in terms}
    specific = types - {"number", "count", "flag"}
    if len(specific) > 1 or (len(types) > 1 and not specific <= UNITS.keys()):
        raise ExpressionError(f"mixes a {' with a '.join(sorted(types))}")
    shared = min(specific or types) if specific or len(types) == 1 else "number"
    return Term(code, shared, frozenset().union(*(term.among for term in terms)))


def check_match(one: Term, other: Term) -> None:
    """Refuses two terms that could never be equal."""
    common("", [one, other])
    if one.among and other.among and not one.among & other.among:
        raise ExpressionError(f"{listed(other.among)} can never be {listed(one.among)}")


def compared(terms: list[Term], operators: list[ast.cmpop]) -> Term:
    # Rounded, so that 0.1ms + 0.2ms <= 0.3ms holds.
    inexact = UNITS.keys() - {"count"}
    code, *sides = (f"round({t.code}, 9)" if t.type in inexact else t.code for t in terms)
    for left, right, operator, side in zip(terms, terms[1:], operators, sides, strict=False):
        check_match(left, right)
        if type(operator) in _ORDERS:
            numeric(left)
        code += f" {COMPARISONS[type(operator)]} {side}"
    return Term(f"({code})", "flag")
