from typing import cast, get_args

from django.apps import AppConfig
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.backends.signals import connection_created
from django.db.models.signals import pre_migrate

from evaluations.download_policy import Policy, Reach, configure
from evaluations.store import database_ownership


class EvaluationsConfig(AppConfig):
    name = "evaluations"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        connection_created.connect(database_ownership.admit)
        pre_migrate.connect(database_ownership.mark, sender=self)
        reach, known = settings.DESKCRAFT_DOWNLOADS, get_args(Reach)
        if reach not in known:
            raise ImproperlyConfigured(f"DESKCRAFT_DOWNLOADS must be one of {', '.join(known)}")
        cache = settings.DESKCRAFT_HOME / "downloads"
        configure(Policy(cast(Reach, reach), cache))
