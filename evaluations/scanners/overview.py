"""Each scanner with all that a list says of it, in a fixed number of queries."""

from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Max, QuerySet

from evaluations.findings import scanner_accuracy
from evaluations.models import Scan, Scanner
from evaluations.scanners import answers, scans
from evaluations.scanners.errors import ScannerRefusedError


@dataclass(frozen=True)
class Overview:
    scanner: Scanner
    tally: dict[str, int]
    accuracy: scanner_accuracy.Accuracy
    scan: scans.Progress | None
    """The latest."""

    def as_data(self) -> dict[str, Any]:
        scanner = self.scanner
        return {
            "name": scanner.name,
            "question": scanner.question,
            "model": scanner.model and scanner.model.name,
            "screens": scanner.screens,
            "tag": scanner.tag and scanner.tag.name,
            "version": scanner.version,
            "labelled_by": "model",
            "answered_by": scanner.answered_by,
            "answers": self.tally,
            "accuracy": self.accuracy.as_data(),
            "scan": self.scan and self.scan.as_data(),
        }


def of(chosen: QuerySet[Scanner], viewer: User | None) -> list[Overview]:
    scanners = list(chosen.select_related("model", "tag"))
    tallies = answers.tallies(scanners, viewer)
    checks = scanner_accuracy.of_scanners(scanners, viewer)
    each_latest = Scan.objects.filter(scanner__in=scanners).values("scanner").order_by()
    latest = Scan.objects.filter(pk__in=each_latest.annotate(last=Max("pk")).values("last"))
    shown = {each.scan.scanner_id: each for each in scans.progress_of(latest, viewer)}
    return [Overview(s, tallies[s.pk], checks[s.name], shown.get(s.pk)) for s in scanners]


def of_one(scanner: Scanner, viewer: User | None) -> Overview:
    for found in of(Scanner.objects.filter(pk=scanner.pk), viewer):
        return found
    raise ScannerRefusedError(f"The scanner {scanner} was deleted.")
