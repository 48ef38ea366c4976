"""Taking a pack or an overlay from the browser."""

from django import forms
from django.contrib.admin.widgets import AdminTextInputWidget

from evaluations.catalog import library
from evaluations.packs import limits
from evaluations.text import megabytes

LARGEST_DIRECT_BYTES = 2 * limits.MIB
"""A larger upload goes to a worker."""


def _name(help_text: str) -> forms.Field:
    longest, widget = library.MAX_NAME_LENGTH, AdminTextInputWidget
    return forms.CharField(required=False, max_length=longest, widget=widget, help_text=help_text)


class UploadForm(forms.Form):
    archive = forms.FileField(
        label="File",
        widget=forms.FileInput(attrs={"accept": ".zip,.json,.jsonl,.ndjson"}),
        help_text=(
            f"A zip or one file of tasks. At most {limits.MAX_FILES:,} files and "
            f"{megabytes(limits.MAX_PACK_BYTES)} unpacked. For a git repository, prefer the "
            "command <code>deskcraft pack import URL</code>, which also reads its history."
        ),
    )
    name = _name("The file's name, if left empty. A stored pack's name makes its next version.")


class OverlayForm(UploadForm):
    archive = forms.FileField(
        label="Zip file",
        widget=forms.FileInput(attrs={"accept": ".zip"}),
        help_text="Its files are added at their paths, and replace any of the same name.",
    )
    name = _name("If left empty, the result is this pack's next version.")
