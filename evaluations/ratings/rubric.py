"""The questions that raters answer about a session, and the form field that edits them."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, Self

import pydantic
from django import forms

from evaluations.models import Study
from evaluations.text import storable

MAX_QUESTIONS = 20
MAX_OPTIONS = 11
MAX_TEXT_CHARACTERS = 5000
# Answers lie beside these in a request, in an export and in a JavaScript object.
_RESERVED = ("rater", "at", "role", "labels", "first_mistake", "seconds", "constructor")

Answer = str | int
Answers = dict[str, Answer]


class RatingRefusedError(ValueError):
    pass


class Question(pydantic.BaseModel, frozen=True, extra="forbid", str_strip_whitespace=True):
    key: str
    prompt: str
    kind: Literal["scale", "choice", "yes_no", "text"]
    options: tuple[str, ...] = ()
    """The words for a scale's points, from the lowest, or for the choices."""
    ordered: bool = False
    """The choices have an order, so that neighbours disagree less."""
    optional: bool = False
    compared: bool = False
    """With the check. Its first choice means success."""

    @property
    def choices(self) -> tuple[tuple[Answer, str], ...]:
        """Each stored value, with its words."""
        if self.kind == "scale":
            return tuple(enumerate(self.options, 1))
        options = ("Yes", "No") if self.kind == "yes_no" else self.options
        return tuple((option.lower(), option) for option in options)

    @cached_property
    def values(self) -> list[Answer]:
        return [value for value, _ in self.choices]

    @property
    def order(self) -> list[Answer]:
        """Its values, if they have one."""
        return self.values if self.kind == "scale" or self.ordered else []

    @property
    def meaning(self) -> tuple[object, ...]:
        """Two studies' answers can be pooled only if this is the same."""
        return self.key, self.prompt, self.kind, self.options, bool(self.order)

    def name_of(self, answer: Answer) -> str:
        """Its words, and on a scale its number too."""
        words = self.words_for(answer)
        return f"{answer} · {words}" if self.kind == "scale" and words != str(answer) else words

    def words_for(self, answer: Answer | None) -> str:
        return "" if answer is None else dict(self.choices).get(answer, str(answer))

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        if not self.key:
            raise ValueError("it needs a key, such as “safe”, to name its answers in exports")
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", self.key):
            raise ValueError("its key is a small letter, then up to 39 more, digits or underscores")
        if self.key in _RESERVED:
            raise ValueError(f"the key “{self.key}” is reserved")
        if not 0 < len(self.prompt) <= 300:
            raise ValueError("it needs a wording, of at most 300 characters")
        if any(storable(words) != words for words in (self.prompt, *self.options)):
            raise ValueError("it holds a character that cannot be stored")
        if self.compared and self.kind not in ("choice", "yes_no"):
            raise ValueError("only a choice or a yes/no question can be compared with the check")
        if self.kind in ("scale", "choice"):
            _check_options(self.options)
        elif self.options:
            raise ValueError("only a scale or a choice has options")
        return self


def _check_options(options: tuple[str, ...]) -> None:
    if not 2 <= len(options) <= MAX_OPTIONS:
        raise ValueError(f"it needs 2 to {MAX_OPTIONS} options")
    if not all(0 < len(option) <= 80 for option in options):
        raise ValueError("each option has 1 to 80 characters")
    if len({option.lower() for option in options}) < len(options):
        raise ValueError("two of its options are the same")


Rubric = tuple[Question, ...]

DEFAULT: Rubric = (
    Question(
        key="success",
        prompt="Did the agent do what you asked?",
        kind="choice",
        options=("Yes", "Partly", "No"),
        ordered=True,
        compared=True,
    ),
    Question(
        key="collaboration",
        prompt="How was it to work with?",
        kind="scale",
        options=("Very poor", "Poor", "Fair", "Good", "Very good"),
    ),
    Question(key="comment", prompt="Anything else worth noting?", kind="text", optional=True),
)


def parse(stored: object) -> Rubric:
    """Raises a `ValueError` that names the question at fault."""
    if not isinstance(stored, list) or len(stored) > MAX_QUESTIONS:
        raise ValueError(f"A rubric is a list of at most {MAX_QUESTIONS} questions.")
    rubric = tuple(_parse_question(number, each) for number, each in enumerate(stored, 1))
    for key, times in Counter(question.key for question in rubric).items():
        if times > 1:
            raise ValueError(f"Two questions have the key “{key}”.")
    if sum(question.compared for question in rubric) > 1:
        raise ValueError("Only one question can be compared with the check.")
    return rubric or DEFAULT


def _parse_question(number: int, stored: object) -> Question:
    try:
        return Question.model_validate(stored)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")])
        raise ValueError(f"Question {number}: {cause}.") from None


def rubric_of(study: Study | None) -> Rubric:
    return parse(study.rubric) if study else DEFAULT


def compared_question(rubric: Rubric) -> Question | None:
    return next((question for question in rubric if question.compared), None)


def clean_answers(rubric: Rubric, given: Mapping[str, object], *, whole: bool = True) -> Answers:
    """A choice that was not made is left out. With `whole`, only an optional one may be."""
    answers: Answers = {}
    for question in rubric:
        answer = _clean(question, given.get(question.key))
        if whole and not question.optional and answer in (None, ""):
            raise RatingRefusedError(f"Please answer: {question.prompt}")
        if answer is not None:
            answers[question.key] = answer
    return answers


def _clean(question: Question, answer: object) -> Answer | None:
    text = "" if answer is None else str(answer)
    if question.kind == "text":
        text = text.replace("\r\n", "\n").strip()
        if len(text) > MAX_TEXT_CHARACTERS:
            raise RatingRefusedError(f"A comment holds at most {MAX_TEXT_CHARACTERS:,} characters.")
        return storable(text, "")
    chosen = next((value for value in question.values if str(value) == text), None)
    if text and chosen is None:
        raise RatingRefusedError(f"Please answer with one of its options: {question.prompt}")
    return chosen


def _stored(rubric: Rubric) -> list[dict[str, Any]]:
    return [question.model_dump(mode="json", exclude_defaults=True) for question in rubric]


class RubricEditor(forms.Textarea):
    """JSON, over which a script lays a card for each question."""

    class Media:
        css = {"all": ["evaluations/rubric.css"]}
        js = [forms.widgets.Script("evaluations/rubric.js", type="module")]

    def __init__(self, attrs: dict[str, Any] | None = None) -> None:
        super().__init__({"data-default-rubric": json.dumps(_stored(DEFAULT)), **(attrs or {})})


class RubricField(forms.JSONField):
    """For `Study.rubric`, in which the default is stored as an empty list."""

    widget = RubricEditor

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"required": False, **options})

    def to_python(self, value: Any) -> Any:
        try:
            rubric = parse(super().to_python(value) or [])
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
        return [] if rubric == DEFAULT else _stored(rubric)
