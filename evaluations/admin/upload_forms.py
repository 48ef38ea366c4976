"""Taking a pack or an overlay from the browser."""

from datetime import datetime

from django import forms
from django.contrib import messages
from django.http import HttpRequest

from evaluations.catalog import library
from evaluations.models import Pack, Task
from evaluations.packs import limits
from evaluations.packs.report import summarize
from evaluations.text import megabytes

LARGEST_DIRECT_BYTES = 2 * limits.MIB
"""A larger upload goes to a worker."""


class UploadForm(forms.Form):
    archive = forms.FileField(
        label="File",
        widget=forms.FileInput(attrs={"accept": ".zip,.json,.jsonl,.ndjson"}),
        help_text=(
            "A zip, such as a benchmark's repository as GitHub offers it, or one file of tasks. At "
            f"most {limits.MAX_FILES:,} files and "
            f"{megabytes(limits.MAX_PACK_BYTES)} unpacked."
        ),
    )
    name = forms.CharField(
        required=False,
        max_length=library.MAX_NAME_LENGTH,
        widget=forms.TextInput(attrs={"class": "vTextField"}),
        help_text="The file's name, if left empty. A stored pack's name makes its next version.",
    )


class OverlayForm(UploadForm):
    archive = forms.FileField(
        label="Zip file",
        widget=forms.FileInput(attrs={"accept": ".zip"}),
        help_text="Its files are added at their paths, and replace any of the same name.",
    )
    name = forms.CharField(
        required=False,
        max_length=library.MAX_NAME_LENGTH,
        widget=forms.TextInput(attrs={"class": "vTextField"}),
        help_text="If left empty, the result is this pack's next version.",
    )


def announce(request: HttpRequest, pack: Pack, uploaded_at: datetime) -> bool:
    """Tell the uploader what came of it. False if the pack was there before."""
    if pack.created_at < uploaded_at:
        messages.info(request, f"Nothing has changed: this is {pack}, which is stored already.")
        return False
    statuses = list(pack.tasks.values_list("status", flat=True))
    level = messages.SUCCESS if set(statuses) == {Task.Status.READY} else messages.WARNING
    messages.add_message(request, level, f"Stored {pack}. {summarize(statuses)}.")
    return True
