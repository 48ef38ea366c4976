"""The language of a task, by which it is matched to raters."""

import re
from functools import cache
from typing import Any

from django.conf.locale import LANG_INFO
from django.db import transaction
from django.db.models import QuerySet

from evaluations.models import Task
from evaluations.packs import PackError, parse_task

_CODES = {
    **{
        str(info[name]).lower(): code.partition("-")[0]
        for code, info in LANG_INFO.items()
        for name in ("name", "name_local")
        if name in info
    },
    "chinese": "zh",
    "中文": "zh",
    "cn": "zh",
}
# One language for each script, since a short instruction cannot tell those that share one apart.
_DETECTED = ("en", "zh", "ja", "ko", "ru", "ar", "he", "el", "th", "hi")
# Quotations, paths and formulas are often in another language than the sentence around them.
_NOT_PROSE = re.compile(r"""“[^”]*”|‘[^’]*’|"[^"]*"|(?<![!-~])(?:'[^']*'|[!-~]*[/_\\=.][!-~]+)""")
_LETTER_BEYOND_LATIN = re.compile(r"[^\W\0-\u036f\u1e00-\u1eff]")
_ENGLISH_GRAMMAR = re.compile(r"\b(?:the|an?|to|in|into|as|and|of|for|with|called|named)\b")
_READ_CHARACTERS = 4000
_AT_ONCE = 500
_IN_A_SWEEP = 2000


def language_of(task: Task) -> str:
    """From its `language` key, or else its instructions. The Latin script counts as English."""
    return task.language or _language(task, _instructions(task))


def describe(tasks: QuerySet[Task]) -> None:
    """Store each one's language and instruction, by which thousands can be found at once."""
    while batch := list(tasks.filter(language="").only("definition").order_by()[:_AT_ONCE]):
        for task in batch:
            said = _instructions(task)
            task.language = _language(task, said)
            task.instruction = " ".join(said[0].split())[:_READ_CHARACTERS] if said else ""
        with transaction.atomic():
            for task in batch:
                told = {"language": task.language, "instruction": task.instruction}
                Task.objects.filter(pk=task.pk).update(**told)


def describe_some() -> None:
    """For the sweep, so that the design's form need not wait for a new pack's tasks."""
    waiting = Task.objects.filter(language="").order_by("-pk").values_list("pk", flat=True)
    describe(Task.objects.filter(pk__in=list(waiting[:_IN_A_SWEEP])))


def _instructions(task: Task) -> list[str]:
    try:
        return [phase.instruction for phase in parse_task(task.definition).phases]
    except PackError:
        return []


def _language(task: Task, instructions: list[str]) -> str:
    given = task.definition.get("language")
    if isinstance(given, str) and (code := _code(given)):
        return code
    text = " ".join(instructions)[:_READ_CHARACTERS]
    prose = _NOT_PROSE.sub(" ", text).strip() or text
    # The model takes most of a second to load, and a lone dash can mislead it.
    return "en" if _is_english(prose) else str(_identifier().classify(prose)[0])


def _is_english(prose: str) -> bool:
    """In the Latin script, or an English sentence that has a few words of another in it."""
    opening, *rest = _LETTER_BEYOND_LATIN.split(prose)
    latin_words = len(re.findall(r"[A-Za-z]+", prose))
    return not rest or (bool(_ENGLISH_GRAMMAR.search(opening)) and len(rest) <= 2 * latin_words)


def name_of(code: str) -> str:
    return "Chinese" if code == "zh" else str(LANG_INFO.get(code, {}).get("name", code))


def _code(given: str) -> str:
    given = given.strip().lower()
    tag = re.fullmatch(r"([a-z]{2,3})([-_].*)?", given)
    return _CODES.get(given) or (tag[1] if tag else "")


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(_DETECTED)
    return identifier
