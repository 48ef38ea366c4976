"""The pages of scanners: the list, the form, the cost, the progress and the answers."""

import io
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from evaluations.accounts.people import is_researcher
from evaluations.findings.scanner_accuracy import DISAGREEMENTS
from evaluations.models import Scan, Scanner, Tag, TagProposal
from evaluations.scanners import answers, editing, overview, proposals, quotes, scans
from evaluations.scanners.errors import ScannerRefusedError
from evaluations.text import write_csv
from frontend.views import scan_forms
from frontend.views.lookup import person, signed_in_form, signed_in_get, signed_in_post

PAGE_SIZE = 50
SCANS_SHOWN = 10
_PARTS = ("question", "model", "screens", "tag")
_TABS = {"yes": "Yes", "no": "No", "failed": "Failed calls"}


@signed_in_get
def scanner_list(request: HttpRequest) -> HttpResponse:
    rows = overview.of(Scanner.objects.all(), _researcher(request))
    return render(request, "frontend/scanners/list.html", {"rows": rows})


@signed_in_form
def scanner_form(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    _researcher(request)
    scanner, error = get_object_or_404(Scanner, pk=pk) if pk is not None else None, ""
    given = {name: request.GET.get(name, "") for name in ("name", *_PARTS)}
    if request.method == "POST":
        given = {name: request.POST.get(name, "") for name in given}
        try:
            if not scanner:
                return redirect("scanner-cost", editing.create(**given).pk)
            editing.change(scanner, **{name: given[name] for name in _PARTS})
            return redirect("scanner", pk)
        except ScannerRefusedError as refusal:
            error = str(refusal)
    elif scanner:
        given = {name: str(getattr(scanner, name) or "") for name in given}
    context = {
        "scanner": scanner,
        "given": given,
        "error": error,
        "models": editing.usable_models(),
        "tags": Tag.objects.all(),
        "screens": Scanner.Screens.choices,
        "longest": editing.LONGEST_QUESTION,
    }
    return render(request, "frontend/scanners/form.html", context, status=400 if error else 200)


@signed_in_get
def scanner_page(request: HttpRequest, pk: int) -> HttpResponse:
    user = _researcher(request)
    if not (found := overview.of(Scanner.objects.filter(pk=pk), user)):
        raise Http404
    (shown,), current = found, request.GET.get("show", "yes")
    tabs = [(name, label, shown.tally[name]) for name, label in _TABS.items()]
    if current in _TABS:
        rows = answers.listed(shown.scanner, user, current)
    elif current in DISAGREEMENTS:
        sessions = getattr(shown.accuracy, current)
        rows = answers.listed(shown.scanner, user).filter(session__in=sessions)
    else:
        raise Http404
    if not shown.accuracy.why_unchecked:
        tabs += [(n, label, len(getattr(shown.accuracy, n))) for n, label in DISAGREEMENTS.items()]
    context = {
        "shown": shown,
        "scanner": shown.scanner,
        "progress": shown.scan,
        "again": scan_forms.query_of(shown.scan.scope) if shown.scan else "",
        "earlier": scans.progress_of(shown.scanner.scans.all()[1:SCANS_SHOWN], user),
        "has_others": shown.scanner.answers.exclude(version=shown.scanner.version).exists(),
        "tabs": tabs,
        "current": current,
        "page": Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "frontend/scanners/scanner.html", context)


@signed_in_get
def answers_csv(request: HttpRequest, pk: int) -> HttpResponse:
    user, scanner = _researcher(request), get_object_or_404(Scanner, pk=pk)
    write_csv(text := io.StringIO(), answers.as_rows(answers.listed(scanner, user)))
    headers = {"Content-Disposition": f'attachment; filename="{scanner.name}-model-labelled.csv"'}
    return HttpResponse(text.getvalue(), "text/csv; charset=utf-8", headers=headers)


@signed_in_form
def cost(request: HttpRequest, pk: int) -> HttpResponse:
    user, scanner = _researcher(request), get_object_or_404(Scanner, pk=pk)
    quote, error = None, ""
    try:
        quote = quotes.of_scan(scanner, scan_forms.scope_in(request.GET), user)
        if request.method == "POST":
            if request.POST.get("version") != quote.version:
                raise ScannerRefusedError("The scanner or its model has changed. Here is its cost.")
            scans.start(quote, scan_forms.budget_in(request.POST), user)
            return redirect("scanner", pk)
    except ScannerRefusedError as refusal:
        error = str(refusal)
    return _costed(request, "cost", quote, error, scanner=scanner)


@signed_in_form
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    _researcher(request)
    scanner = get_object_or_404(Scanner, pk=pk)
    if request.method != "POST":
        return render(request, "frontend/scanners/delete.html", {"scanner": scanner})
    editing.delete(scanner)
    return redirect("scanners")


@signed_in_post
def stop(request: HttpRequest, pk: int) -> HttpResponse:
    _researcher(request)
    scans.stop(scan := get_object_or_404(Scan, pk=pk))
    return redirect("scanner", scan.scanner_id) if scan.scanner_id else redirect("tag-proposals")


@signed_in_form
def propose(request: HttpRequest) -> HttpResponse:
    user, quote, error = _researcher(request), None, ""
    models = editing.usable_models()
    try:
        if name := request.GET.get("model") or models.values_list("name", flat=True).first():
            scope = scan_forms.scope_in(request.GET)
            quote = quotes.of_proposal(editing.model_named(name), scope, user)
        if quote and request.method == "POST":
            scans.start(quote, scan_forms.budget_in(request.POST), user)
            return redirect("tag-proposals")
    except ScannerRefusedError as refusal:
        error = str(refusal)
    sizes = {"usual": quotes.USUAL_SAMPLE, "largest": quotes.LARGEST_SAMPLE}
    return _costed(request, "propose", quote, error, models=models, sizes=sizes)


@signed_in_form
def tag_proposals(request: HttpRequest) -> HttpResponse:
    user, error = _researcher(request), ""
    if request.method == "POST":
        try:
            return _decide(request, user)
        except ScannerRefusedError as refusal:
            error = str(refusal)
    page = Paginator(proposals.visible_scans(user), SCANS_SHOWN).get_page(request.GET.get("page"))
    shown = Scan.objects.filter(pk__in=[scan.pk for scan in page])
    rounds = scans.progress_of(shown.prefetch_related("proposals__tag"), user)
    context = {
        "page": page,
        "rounds": rounds,
        "is_pending": any(each.scan.is_unfinished for each in rounds),
        "error": error,
    }
    status = 400 if error else 200
    return render(request, "frontend/scanners/proposals.html", context, status=status)


def _decide(request: HttpRequest, user: User) -> HttpResponse:
    pk, decision = request.POST.get("proposal", ""), request.POST.get("decision")
    found = proposals.visible(user).filter(pk=pk) if pk.isdecimal() and len(pk) < 18 else None
    proposal: TagProposal | None = found.first() if found is not None else None
    if not proposal or decision not in ("accept", "scan", "drop"):
        raise ScannerRefusedError("That proposal is no longer there.")
    name = request.POST.get("name", "")
    if decision == "drop":
        proposals.drop(proposal)
    elif scanner := proposals.accept(proposal, name, with_scanner=decision == "scan"):
        return redirect("scanner-cost", scanner.pk)
    return redirect(f"{request.get_full_path()}#proposal-{proposal.pk}")


def _costed(
    request: HttpRequest, page: str, quote: quotes.Quote | None, error: str, **context: Any
) -> HttpResponse:
    context |= {
        "quote": quote,
        "error": error,
        "filters": scan_forms.filters(request.GET, person(request)),
        "budget": quote and scan_forms.budget_field(quote, request.POST),
    }
    return render(request, f"frontend/scanners/{page}.html", context, status=400 if error else 200)


def _researcher(request: HttpRequest) -> User:
    if not is_researcher(user := person(request)):
        raise PermissionDenied
    return user
