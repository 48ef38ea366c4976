from collections.abc import Callable
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate
from pydantic import ConfigDict

from evaluations.models import Scan, ScanAnswer, Scanner, TagProposal
from evaluations.scanners import answers, editing, overview, proposals, quotes, scans
from evaluations.scanners.amounts import Budget
from evaluations.scanners.errors import ScannerRefusedError
from evaluations.scanners.scope import ScanScope
from frontend.api.common import Pages, refusing, researcher

router = Router(tags=["Scanners"])
Screens = Literal["flagged", "last", "spread", "none"]
Json = dict[str, Any]


class _Input(Schema):
    model_config = ConfigDict(extra="forbid")


class ScannerIn(_Input):
    name: str
    question: str
    model: str = Field(description="A stored model's name.")
    screens: Screens = "flagged"
    tag: str = Field("", description="The tag against which it is checked.")


class ScannerChange(_Input):
    question: str | None = None
    model: str | None = None
    screens: Screens | None = None
    tag: str | None = Field(None, description="Empty to untie it.")


class CostIn(_Input):
    scope: ScanScope = ScanScope()


class ScanIn(CostIn):
    budget_cost: Annotated[float | None, Field(description="In US dollars.")] = None
    budget_tokens: int | None = None


class ProposalCostIn(CostIn):
    model: str


class ProposalIn(ProposalCostIn, ScanIn):
    pass


class AcceptIn(_Input):
    name: str = Field("", description="For the tag, in place of the proposed one.")
    scanner: bool = Field(False, description="Also make a scanner that looks for it.")


class AnswerOut(Schema):
    scanner: str
    version: str
    labelled_by: Literal["model"]
    model: str
    session: str
    task: str
    agent: str
    answer: Literal["yes", "no", "failed"]
    steps: list[int]
    explanation: str
    error: str = Field(description="Why the call failed.")
    unseen: str = Field(description="What of the trace the model was not shown.")


class _DataPages(Pages):
    """Only the page's rows are turned into data."""

    def paginate_queryset(self, *arguments: Any, **named: Any) -> Any:
        page = super().paginate_queryset(*arguments, **named)
        forms: dict[type, Callable[[Any], Json]]
        forms = {ScanAnswer: answers.as_data, TagProposal: proposals.as_data}
        return page | {"items": [forms[type(row)](row) for row in page["items"]]}


def _scanner(request: HttpRequest, name: str) -> Scanner:
    researcher(request)
    return get_object_or_404(Scanner, name=name)


def _shown(request: HttpRequest, scanner: Scanner) -> Json:
    return overview.of_one(scanner, researcher(request)).as_data()


def _started(request: HttpRequest, quote: quotes.Quote, asked: ScanIn) -> Status[Json]:
    scan = scans.start(quote, Budget(asked.budget_tokens, asked.budget_cost), researcher(request))
    return Status(202, scans.Progress(scan, quote.scope).as_data())


@router.get("/scanners", response=list[Json])
@paginate(Pages)
def list_scanners(request: HttpRequest) -> list[Json]:
    """Each with its counts of `answers`, its `accuracy` and its latest `scan`."""
    return [each.as_data() for each in overview.of(Scanner.objects.all(), researcher(request))]


@router.post("/scanners", response={201: Json})
def create_scanner(request: HttpRequest, asked: ScannerIn) -> Status[Json]:
    researcher(request)
    with refusing(ScannerRefusedError):
        return Status(201, _shown(request, editing.create(**asked.model_dump())))


@router.get("/scanners/{slug:name}")
def get_scanner(request: HttpRequest, name: str) -> Json:
    with refusing(ScannerRefusedError, status=404):
        return _shown(request, _scanner(request, name))


@router.patch("/scanners/{slug:name}")
def change_scanner(request: HttpRequest, name: str, asked: ScannerChange) -> Json:
    """Another question, model or choice of screens sets the present answers aside."""
    with refusing(ScannerRefusedError):
        return _shown(request, editing.change(_scanner(request, name), **asked.model_dump()))


@router.delete("/scanners/{slug:name}", response={204: None})
def delete_scanner(request: HttpRequest, name: str) -> Status[None]:
    editing.delete(_scanner(request, name))
    return Status(204, None)


@router.post("/scanners/{slug:name}/cost")
def get_cost(request: HttpRequest, name: str, asked: CostIn) -> Json:
    """Nothing is sent. `expected.cost` is null if the model has no price."""
    with refusing(ScannerRefusedError):
        return quotes.of_scan(_scanner(request, name), asked.scope, researcher(request)).as_data()


@router.post("/scanners/{slug:name}/scans", response={202: Json})
def start_scan(request: HttpRequest, name: str, asked: ScanIn) -> Status[Json]:
    """It needs a budget, and sends only traces that lack an answer. Follow it at `/scans/{id}`."""
    with refusing(ScannerRefusedError):
        quote = quotes.of_scan(_scanner(request, name), asked.scope, researcher(request))
        return _started(request, quote, asked)


@router.get("/scanners/{slug:name}/answers", response=list[AnswerOut])
@paginate(_DataPages)
def list_answers(
    request: HttpRequest, name: str, answer: Literal["yes", "no", "failed"] | None = None
) -> QuerySet[ScanAnswer]:
    return answers.listed(_scanner(request, name), researcher(request), answer or "")


@router.get("/scans/{int:scan_id}")
def get_scan(request: HttpRequest, scan_id: int) -> Json:
    """`state` is waiting, running or stopping, and then finished, stopped, budget or failed."""
    user = researcher(request)
    for progress in scans.progress_of(Scan.objects.filter(pk=scan_id), user):
        return progress.as_data()
    raise Http404


@router.post("/scans/{int:scan_id}/stop")
def stop_scan(request: HttpRequest, scan_id: int) -> Json:
    researcher(request)
    scans.stop(get_object_or_404(Scan, pk=scan_id))
    return get_scan(request, scan_id)


def _proposal_quote(request: HttpRequest, asked: ProposalCostIn) -> quotes.Quote:
    user = researcher(request)
    return quotes.of_proposal(editing.model_named(asked.model), asked.scope, user)


@router.post("/tag-proposals/cost")
def get_proposal_cost(request: HttpRequest, asked: ProposalCostIn) -> Json:
    with refusing(ScannerRefusedError):
        return _proposal_quote(request, asked).as_data()


@router.post("/tag-proposals", response={202: Json})
def propose_tags(request: HttpRequest, asked: ProposalIn) -> Status[Json]:
    """From a sample of the scope's failures. Follow it at `/scans/{id}`."""
    with refusing(ScannerRefusedError):
        return _started(request, _proposal_quote(request, asked), asked)


@router.get("/tag-proposals", response=list[Json])
@paginate(_DataPages)
def list_proposals(request: HttpRequest) -> QuerySet[TagProposal]:
    return proposals.visible(researcher(request)).select_related("tag")


@router.post("/tag-proposals/{int:proposal_id}/accept")
def accept_proposal(request: HttpRequest, proposal_id: int, asked: AcceptIn) -> Json:
    proposal = get_object_or_404(proposals.visible(researcher(request)), pk=proposal_id)
    with refusing(ScannerRefusedError):
        scanner = proposals.accept(proposal, asked.name, with_scanner=asked.scanner)
    return proposals.as_data(proposal) | {"scanner": scanner and scanner.name}


@router.post("/tag-proposals/{int:proposal_id}/drop")
def drop_proposal(request: HttpRequest, proposal_id: int) -> Json:
    proposal = get_object_or_404(proposals.visible(researcher(request)), pk=proposal_id)
    with refusing(ScannerRefusedError, status=409):
        proposals.drop(proposal)
    return proposals.as_data(proposal)
