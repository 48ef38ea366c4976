"""A rater joins a study, agrees to its consent text, and may withdraw."""

import hashlib
from typing import Any, cast

from django import forms
from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from evaluations.models import Enrolment, Study
from evaluations.studies import enrolment, languages, purging, withdrawal
from evaluations.studies.design import StudyRefusedError
from frontend.views.lookup import person, signed_in_form, signed_in_get


class ConsentForm(forms.Form):
    languages = forms.MultipleChoiceField(
        error_messages={"required": "Choose at least one language."}
    )
    agreed = forms.CharField(error_messages={"required": "To take part, tick that you agree."})
    """The digest of the text that was on the page."""

    def __init__(self, study: Study, place: Enrolment | None, data: Any) -> None:
        spoken = place.languages if place else []
        offered = sorted({*enrolment.languages_needed(study), *spoken})
        # Only the page's own language can be assumed.
        super().__init__(data, initial={"languages": spoken or offered * (offered == ["en"])})
        field = cast(forms.ChoiceField, self.fields["languages"])
        field.choices = [(code, languages.name_of(code)) for code in offered]
        field.required = bool(offered)
        self.text = enrolment.consent_text(study)
        # A page that was opened before an upgrade may lack one of our statements.
        shown = "\n".join([self.text, *enrolment.said_to(place)])
        self.digest = hashlib.sha256(shown.encode()).hexdigest()

    def clean_agreed(self) -> str:
        if self.cleaned_data["agreed"] != self.digest:
            raise forms.ValidationError(enrolment.TEXT_CHANGED)
        return self.digest


@sensitive_post_parameters()
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest, token: str) -> HttpResponse:
    if not (study := enrolment.inviting(token)):
        return render(request, "frontend/enrolment/no_invitation.html", status=404)
    place = study.enrolments.filter(rater=request.user.pk).first()
    return redirect("consent", study.name) if place else _ask_consent(request, study, None)


@signed_in_form
def consent(request: HttpRequest, name: str) -> HttpResponse:
    place = _place(request, name)
    if place.withdrawn_at:
        return redirect("withdraw", name)
    if "scanners" in request.POST:
        enrolment.agree_to_scanners(place)
        return redirect("consent", name)
    return _ask_consent(request, place.study, place)


@signed_in_get
def studies(request: HttpRequest) -> HttpResponse:
    places = person(request).enrolments.select_related("study").order_by("-joined_at")
    return render(request, "frontend/enrolment/studies.html", {"places": places})


@signed_in_form
def withdraw(request: HttpRequest, name: str) -> HttpResponse:
    place = _place(request, name)
    if request.method != "POST":
        return render(request, "frontend/enrolment/withdraw.html", {"place": place})
    if "purge" in request.POST:
        purging.purge(place)
    else:
        withdrawal.withdraw(place)
    return redirect("withdraw", name)


def _place(request: HttpRequest, name: str) -> Enrolment:
    return get_object_or_404(person(request).enrolments.select_related("study"), study__name=name)


def _ask_consent(request: HttpRequest, study: Study, place: Enrolment | None) -> HttpResponse:
    data = request.POST if request.method == "POST" else None
    form = ConsentForm(study, place, data)
    account = None if request.user.is_authenticated else UserCreationForm[User](data)
    if form.is_valid() and (account is None or account.is_valid()):
        try:
            with transaction.atomic():
                rater = account.save() if account else person(request)
                if account:
                    enrolment.mark_as_invited(rater)
                enrolment.enrol(study, rater, form.cleaned_data["languages"], form.text)
        except StudyRefusedError as refusal:
            form.add_error(None, str(refusal))
        except IntegrityError:
            form.add_error(None, "That account was made a moment ago. If it is yours, sign in.")
        else:
            if account:
                login(request, rater, backend=settings.AUTHENTICATION_BACKENDS[-1])
            return redirect("inbox")
    context = {
        "study": study,
        "place": place,
        "form": form,
        "account": account,
        "always_said": enrolment.said_to(place),
        "scanners_said": enrolment.SCANNERS_SAID,
        "is_open": study.state in enrolment.OPEN_TO_RATERS,
        "has_agreed": place is not None and place.consent_version == study.consent_version,
    }
    return render(request, "frontend/enrolment/consent.html", context, status=400 if data else 200)
