"""People and groups in the admin. Django's own forms have widgets that a keyboard cannot work."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as stock
from django.contrib.auth.models import Group, User
from django.db.models import ManyToManyField

from evaluations.admin.base import section

_LISTS: Any = {ManyToManyField: {"widget": forms.CheckboxSelectMultiple({"class": "long-list"})}}

admin.site.unregister([User, Group])


@admin.register(User)
class PeopleAdmin(stock.UserAdmin[User]):
    list_display = ("username", "role", "last_login")
    list_filter = ("is_staff", "is_active", "groups")
    fieldsets = [
        section(None, "username", "password"),
        section("Role", "is_active", "is_staff", "is_superuser", "groups", "user_permissions"),
        section("About", "first_name", "last_name", "email", "date_joined", "last_login"),
    ]
    readonly_fields = ("date_joined", "last_login")
    filter_horizontal = ()
    formfield_overrides = _LISTS

    @admin.display(ordering="is_staff")
    def role(self, person: User) -> str:
        if not person.is_active:
            return "Cannot sign in"
        return "Superuser" if person.is_superuser else "Researcher" if person.is_staff else "Rater"


@admin.register(Group)
class GroupAdmin(stock.GroupAdmin):
    filter_horizontal = ()
    formfield_overrides = _LISTS
