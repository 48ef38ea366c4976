"""Making, changing and deleting a scanner."""

import json
from hashlib import sha256

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import F, QuerySet

from evaluations.agents.base import AgentConfigError
from evaluations.catalog.stored_agents import user_config_of
from evaluations.findings import tags
from evaluations.models import Scanner, StoredAgent
from evaluations.protocol.agent_kinds import KINDS
from evaluations.protocol.plan import AgentConfig
from evaluations.scanners import answers, prompts
from evaluations.scanners.errors import ScannerRefusedError
from evaluations.text import storable

LONGEST_QUESTION = 4000
_CHANGE_ANSWERS = ("effort", "temperature", "max_tokens", "max_pixels", "screenshots")


def usable_models() -> QuerySet[StoredAgent]:
    return StoredAgent.objects.filter(kind__in=[k for k, kind in KINDS.items() if kind.user_kind])


def model_named(name: str) -> StoredAgent:
    if not (model := usable_models().filter(name=storable(name)).first()):
        known = ", ".join(usable_models().values_list("name", flat=True))
        advice = f"Use one of {known}." if known else "Store one under Agents first."
        raise ScannerRefusedError(f"No stored model {name[:100]!r} can answer questions. {advice}")
    return model


def config_of(model: StoredAgent | None) -> AgentConfig:
    """Without the stored prompt, which was written for another job."""
    if not model:
        raise ScannerRefusedError("Its model was deleted. Choose another.")
    if not model.can_play_user:
        raise ScannerRefusedError(f"{model} cannot answer questions. Choose another model.")
    try:
        return user_config_of(model).model_copy(update={"prompt": ""})
    except AgentConfigError as error:
        raise ScannerRefusedError(str(error)) from None


def version_of(scanner: Scanner, config: AgentConfig) -> str:
    """Prices, keys, retries and the stored model's name change no answer, so they are not in it."""
    options = [config.options.get(name) for name in _CHANGE_ANSWERS]
    model = [config.kind, config.model, config.url.rstrip("/"), options]
    parts = [prompts.EDITION, scanner.question, scanner.screens, model]
    return sha256(json.dumps(parts).encode()).hexdigest()[:16]


def create(
    name: str, question: str, model: str, screens: str = "flagged", tag: str = ""
) -> Scanner:
    scanner = Scanner(name=name)
    try:
        Scanner._meta.get_field("name").clean(name, scanner)
    except ValidationError:
        raise ScannerRefusedError("A name has 1 to 60 letters, digits, - and _.") from None
    if answers.findings_of(scanner).exists() and not Scanner.objects.filter(name=name).exists():
        raise ScannerRefusedError(f"Imported findings are called {name}. Choose another name.")
    _fill(scanner, question, model, screens, tag)
    try:
        with transaction.atomic():
            adopt_version(scanner, config_of(scanner.model))
    except IntegrityError:
        raise ScannerRefusedError(f"There is a scanner called {name} already.") from None
    return scanner


def change(
    scanner: Scanner,
    question: str | None = None,
    model: str | None = None,
    screens: str | None = None,
    tag: str | None = None,
) -> Scanner:
    """None leaves a part as it is, and an empty `tag` unties it."""
    with transaction.atomic():
        scanner = locked(scanner)
        asked = (scanner.question, scanner.model_id, scanner.screens)
        _fill(scanner, question, model, screens, tag)
        if asked == (scanner.question, scanner.model_id, scanner.screens):
            scanner.save()
        elif scanner.scans.unfinished().exists():
            raise ScannerRefusedError(f"{scanner} is scanning. Stop it before you change it.")
        else:
            adopt_version(scanner, config_of(scanner.model))
    return scanner


def adopt_version(scanner: Scanner, config: AgentConfig) -> None:
    """Save it, in a transaction. Other versions' answers are kept, and count for nothing."""
    before, scanner.version = scanner.version, version_of(scanner, config)
    scanner.answered_by = f"{config.kind}:{config.model}"
    scanner.save()
    if scanner.version != before:
        answers.rewrite_findings(scanner)


def delete(scanner: Scanner) -> None:
    """A worker that is scanning loses its claim, and drops its requests."""
    with transaction.atomic():
        Scanner.objects.filter(pk=scanner.pk).update(name=F("name"))
        # This waits for an answer that is being stored, whose findings then go too.
        scanner.scans.update(claim=F("claim") + 1)
        if Scanner.objects.filter(pk=scanner.pk).delete()[0]:
            answers.findings_of(scanner).delete()


def locked(scanner: Scanner) -> Scanner:
    """The scanner, read afresh. Nobody else can change it until the transaction ends."""
    row = Scanner.objects.filter(pk=scanner.pk)
    if not row.update(name=F("name")):
        raise ScannerRefusedError(f"The scanner {scanner} was deleted.")
    return row.get()


def _fill(
    scanner: Scanner, question: str | None, model: str | None, screens: str | None, tag: str | None
) -> None:
    if question is not None:
        scanner.question = storable(question).replace("\r\n", "\n").strip()
        if not 0 < len(scanner.question) <= LONGEST_QUESTION:
            raise ScannerRefusedError(f"A question has 1 to {LONGEST_QUESTION:,} characters.")
    if model is not None:
        scanner.model = model_named(model)
    if screens is not None:
        if screens not in Scanner.Screens.values:
            raise ScannerRefusedError(
                f"The screens are one of {', '.join(Scanner.Screens.values)}."
            )
        scanner.screens = screens
    if tag is not None:
        scanner.tag = tags.named(tag)
        if tag and not scanner.tag:
            raise ScannerRefusedError(f"There is no tag {tag[:100]!r}.")
