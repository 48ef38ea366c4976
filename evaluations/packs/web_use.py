"""Whether a task's own work lies on the web, although its setup opens no site."""

import json
import re

from pydantic import JsonValue

REMOTE_URL = r"https?://(?!localhost\b|127\.|0\.0\.0\.0|\[::1\])"

_PUBLIC_KEYS = {"snapshot", "trajectory"}
"""Every public task has them, and Deskcraft reads neither."""
_LOCAL_PAGE = re.compile(r"file://|//localhost|//127\.|/[\w.-]+/[\w.-]+\.html?\b")
_LOCAL_SOURCE = re.compile(r"~/|/home/|\b(?:local|desktop|provided)\b", re.IGNORECASE)
_NAMES_A_SOURCE = re.compile(
    rf"""\b(?:(?:at|on|from) ["']?|(?:clone|download|stream(?:ing)?)\b.{{0,100}}?){REMOTE_URL}""",
    re.IGNORECASE,
)
_FOLLOWS_LINKS = re.compile(r"\bdownload (?:the|an?|all)\b|\bhomepage links?\b", re.IGNORECASE)
_INSTALL = re.compile(r"\binstall(?:ing)?\b", re.IGNORECASE)
_SHOWS_PAGES = re.compile("tab|url|page|bookmarks|website|googledrive")
_READS_FILES = ("cache_file", "cloud_file", "rule", "vm_command_line", "vm_file")


def uses_the_web(definition: dict[str, JsonValue]) -> bool:
    """A guess, made only for the public tasks: whoever wrote their own can say it."""
    if not definition.keys() >= _PUBLIC_KEYS:
        return False
    apps, evaluator = definition.get("related_apps"), definition.get("evaluator")
    if not (isinstance(apps, list) and isinstance(evaluator, dict)):
        return False
    if evaluator.get("func") == "infeasible":
        return False
    phases = _each(definition.get("phases"))
    said = " ".join(str(part.get("instruction") or "") for part in (definition, *phases))
    results, expected = _each(evaluator.get("result")), _each(evaluator.get("expected"))
    if _NAMES_A_SOURCE.search(said) or _checks_a_site(results, expected):
        return True
    if _INSTALL.search(said) and not _LOCAL_SOURCE.search(said):
        return True
    if _LOCAL_PAGE.search(re.sub(rf"{REMOTE_URL}\S*", "", json.dumps(definition))):
        return False
    # A browser that is given no page, and is not itself checked, is there to look things up.
    is_checked = "chrom" in json.dumps(results) or any(
        getter.get("type") not in _READS_FILES for getter in results
    )
    return bool(_FOLLOWS_LINKS.search(said)) or ("chrome" in apps and not is_checked)


def _checks_a_site(results: list[dict[str, JsonValue]], rules: list[dict[str, JsonValue]]) -> bool:
    return any(
        _SHOWS_PAGES.search(str(getter.get("type"))) and re.search(REMOTE_URL, json.dumps(rule))
        for getter, rule in zip(results, rules, strict=False)
    )


def _each(value: JsonValue) -> list[dict[str, JsonValue]]:
    """One object or a list of them, each in its place."""
    values = value if isinstance(value, list) else [value]
    return [each if isinstance(each, dict) else {} for each in values]
