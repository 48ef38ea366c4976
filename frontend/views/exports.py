"""Downloading an export. The admin asks for one, and follows it."""

from django.contrib import messages
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from evaluations.exports import jobs
from frontend.views.attachments import attachment
from frontend.views.lookup import person, signed_in_get


@signed_in_get
def download(request: HttpRequest, pk: int) -> HttpResponseBase:
    export = get_object_or_404(jobs.visible_exports(person(request)), pk=pk)
    try:
        archive = jobs.open_archive(export, person(request))
    except jobs.UnavailableError as error:
        if not export.error:
            messages.error(request, str(error))
        return redirect("admin:evaluations_export_change", pk)
    return attachment(request, archive, jobs.archive_name(export), "application/zip")
