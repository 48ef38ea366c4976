"""A task's `evaluator`: its metrics, the getters that feed them, and how they combine."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, JsonValue, model_validator

from evaluations.packs.checkers import PACKAGE, Checkers, Names
from evaluations.packs.errors import InvalidTaskError, Problem, quote
from evaluations.packs.fields import GuestCommand, Part, Text, parse_part
from evaluations.packs.paths import pack_path
from evaluations.packs.steps import Step, parse_steps

INFEASIBLE = "infeasible"
_CODE = "bad_evaluator"
_ONLINE_LIBRARIES = {"easyocr": "downloads its models", "pydrive": "signs in to Google Drive"}
_FOR_THE_WORK = {"check_python_file_by_test_suite": {"pygame"}}
"""Metrics that run the agent's program, and what the public tasks' programs need."""

Getter = dict[str, JsonValue]


class Rule(Part):
    rules: JsonValue


class VmFile(Part):
    path: str | list[str]
    multi: bool = False
    gives: list[int] = [0]

    @model_validator(mode="after")
    def _multi_agrees(self) -> Self:
        if self.multi != isinstance(self.path, list):
            raise ValueError('path is a list with "multi": true, and a string without it')
        return self

    @property
    def given_paths(self) -> list[str]:
        paths = [self.path] if isinstance(self.path, str) else self.path
        return [path for index, path in enumerate(paths) if index in self.gives]


class VmCommandLine(GuestCommand):
    pass


class CacheFile(Part):
    path: Annotated[str, AfterValidator(pack_path)]


class IncludeExclude(Part):
    include: list[str] = []
    exclude: list[str] = []

    @model_validator(mode="after")
    def _has_a_rule(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("include or exclude is needed")
        return self


class ExactMatch(Part):
    expected: JsonValue


class JsonSettings(Part):
    expected: dict[str, JsonValue]


GETTERS: dict[str, type[Part]] = {
    "cache_file": CacheFile,
    "rule": Rule,
    "vm_command_line": VmCommandLine,
    "vm_file": VmFile,
}
METRICS: dict[str, type[Part]] = {
    "check_include_exclude": IncludeExclude,
    "check_json_settings": JsonSettings,
    "exact_match": ExactMatch,
}


@dataclass(frozen=True)
class Comparison:
    """A row as the built-in checks read it."""

    metric: str
    getter: Part
    """Where the actual value comes from: one of `GETTERS`."""
    rules: Part
    """What is expected of it: one of `METRICS`."""


@dataclass(frozen=True)
class Row:
    """One metric with its getters, as written."""

    metric: str
    result: Getter | None
    expected: Getter | None
    options: dict[str, JsonValue]
    comparison: Comparison | None
    """None if the built-in checks cannot decide it."""

    @property
    def getters(self) -> list[Getter]:
        return [getter for getter in (self.result, self.expected) if getter]

    @property
    def getter_types(self) -> list[str]:
        return [str(getter["type"]) for getter in self.getters]

    def uses(self, names: Names | None) -> bool:
        return names is not None and (
            self.metric in names.metrics or not names.getters.isdisjoint(self.getter_types)
        )

    def needs_code(self, checkers: Checkers) -> bool:
        return self.comparison is None or self.uses(checkers.script)

    def libraries(self, checkers: Checkers) -> set[str]:
        """Those that the package's functions for this row may import."""
        own, package = checkers.script or Names(), PACKAGE.replace("/", ".")
        names = [("getters", f"get_{kind}") for kind in {*self.getter_types} - own.getters]
        names += [] if self.metric in own.metrics else [("metrics", self.metric)]
        reached = (checkers.reach.libraries(f"{package}.{kind}", name) for kind, name in names)
        return set().union(*reached, _FOR_THE_WORK.get(self.metric, ()))

    def lacks(self, checkers: Checkers) -> list[Problem]:
        if not self.needs_code(checkers):
            return []
        if checkers.problems:
            return list(checkers.problems)
        brought = [names for names in (checkers.script, checkers.package) if names]
        metrics = {name for names in brought for name in names.metrics}
        getters = {*GETTERS, *(name for names in brought for name in names.getters)}
        problems = [
            Problem("missing_getter", f"the getter {quote(kind)} is not available")
            for kind in self.getter_types
            if kind not in getters
        ]
        if self.metric not in metrics and self.metric not in METRICS:
            cause = f"the metric {quote(self.metric)} is not available"
            problems.insert(0, Problem("missing_metric", cause))
        elif self.metric not in metrics and not problems:
            cause = f"the built-in {self.metric} takes only built-in getters"
            problems.append(Problem("missing_metric", cause))
        if self.result is None and not problems:
            problems.append(Problem("missing_getter", f"{self.metric} is given no result"))
        for name in sorted(self.libraries(checkers) & _ONLINE_LIBRARIES.keys()):
            cause = f"{name}, which {_ONLINE_LIBRARIES[name]}, and checkers have no network"
            problems.append(Problem("online_library", f"the check uses {cause}"))
        return problems


@dataclass(frozen=True)
class Evaluator:
    postconfig: tuple[Step, ...]
    conjunction: Literal["and", "or"]
    infeasible: bool
    rows: tuple[Row, ...]

    @property
    def unsupported(self) -> tuple[Problem, ...]:
        """What is missing in a pack that brings no code."""
        return self.lacks(Checkers())

    def lacks(self, checkers: Checkers) -> tuple[Problem, ...]:
        """The metrics and getters that neither we nor the pack have."""
        return tuple(dict.fromkeys(each for row in self.rows for each in row.lacks(checkers)))

    def needs_code(self, checkers: Checkers) -> bool:
        """Whether there is no verdict unless the pack is trusted."""
        return bool(checkers) and any(row.needs_code(checkers) for row in self.rows)

    def cache_names(self, kind: str, key: str) -> list[str]:
        """The files in the task's cache that the getters of one type name under `key`."""
        values = [g.get(key) for row in self.rows for g in row.getters if g["type"] == kind]
        names = [name for each in values for name in (each if isinstance(each, list) else [each])]
        return [name for name in names if isinstance(name, str)]


class _Fields(Part):
    func: JsonValue
    conj: Literal["and", "or"] = "and"
    result: JsonValue = None
    expected: JsonValue = None
    options: JsonValue = None
    postconfig: list[JsonValue] | None = None


class _Typed(Part):
    type: Text


def parse_evaluator(data: JsonValue, name: str = "evaluator", code: str = _CODE) -> Evaluator:
    try:
        return _parse(data, name)
    except InvalidTaskError as error:
        if error.code == _CODE:
            error.code = code
        raise


def _parse(data: JsonValue, name: str) -> Evaluator:
    fields = parse_part(_Fields, data, name, _CODE)
    postconfig = parse_steps(fields.postconfig or [], "postconfig")
    if fields.func == INFEASIBLE:
        return Evaluator(postconfig, fields.conj, True, ())
    rows = [
        _row(f"{name}, check {number}" if isinstance(fields.func, list) else name, *columns)
        for number, columns in enumerate(_columns(fields, name), 1)
    ]
    return Evaluator(postconfig, fields.conj, False, tuple(rows))


def _columns(fields: _Fields, place: str) -> list[tuple[JsonValue, ...]]:
    if not isinstance(fields.func, list):
        return [(fields.func, fields.result, fields.expected, fields.options)]
    count = len(fields.func)
    if not count:
        raise InvalidTaskError(_CODE, f"{place}: func is empty")
    columns = [fields.func]
    for name in ("result", "expected", "options"):
        column = getattr(fields, name) or [None] * count
        if not isinstance(column, list) or len(column) != count:
            cause = f"{name} must be a list of {count}, one for each metric in func"
            raise InvalidTaskError(_CODE, f"{place}: {cause}")
        columns.append(column)
    return list(zip(*columns, strict=True))


def _row(
    place: str, metric: JsonValue, result: JsonValue, expected: JsonValue, options: JsonValue
) -> Row:
    if not isinstance(metric, str) or not metric:
        raise InvalidTaskError(_CODE, f"{place}: func must be a metric's name")
    if metric == INFEASIBLE:
        raise InvalidTaskError(_CODE, f"{place}: {INFEASIBLE} cannot be part of a list")
    if options and not isinstance(options, dict):
        raise InvalidTaskError(_CODE, f"{place}: options must be an object")
    row = Row(
        metric=metric,
        result=_typed(result, f"{place}, result"),
        expected=_typed(expected, f"{place}, expected"),
        options=options if isinstance(options, dict) else {},
        comparison=None,
    )
    if metric in METRICS and GETTERS.keys() >= set(row.getter_types):
        return replace(row, comparison=_comparison(place, row))
    return row


def _typed(data: JsonValue, place: str) -> Getter | None:
    if not data:
        return None
    kind = parse_part(_Typed, data, place, _CODE).type
    assert isinstance(data, dict)
    if kind in GETTERS:
        parse_part(GETTERS[kind], data, place, _CODE)
    return data


def _getter(data: Getter | None, place: str) -> Part:
    if not data:
        raise InvalidTaskError(_CODE, f"{place} is missing")
    return parse_part(GETTERS[str(data["type"])], data, place, _CODE)


def _comparison(place: str, row: Row) -> Comparison:
    metric = row.metric
    getter = _getter(row.result, f"{place}, result")
    rule = _getter(row.expected, f"{place}, expected")
    if not isinstance(rule, Rule):
        raise InvalidTaskError(_CODE, f'{place}: {metric} needs an expected of the type "rule"')
    if isinstance(getter, VmFile) and len(getter.given_paths) != 1:
        raise InvalidTaskError(_CODE, f"{place}: gives must pick one file for {metric}")
    # The format lets `check_json_settings` take options, and gives none of them a meaning.
    if row.options and metric != "check_json_settings":
        raise InvalidTaskError(_CODE, f"{place}: {metric} takes no options")
    rules = parse_part(METRICS[metric], rule.rules, f"{place}, expected.rules", _CODE)
    return Comparison(metric, getter, rules)
