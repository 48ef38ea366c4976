from django.apps import AppConfig
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate, pre_migrate

from evaluations import download_policy
from evaluations.store import database_ownership
from evaluations.store.search import engines


class EvaluationsConfig(AppConfig):
    name = "evaluations"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        connection_created.connect(database_ownership.admit)
        pre_migrate.connect(database_ownership.mark, sender=self)
        post_migrate.connect(engines.install, sender=self)
        cache = settings.DESKCRAFT_HOME / "downloads"
        download_policy.configure(download_policy.Policy(cache=cache, stored=_stored_download))
        try:
            download_policy.allow(settings.DESKCRAFT_DOWNLOADS)
        except ValueError as error:
            raise ImproperlyConfigured(error) from None


def _stored_download(url: str) -> bytes | None:
    from evaluations.catalog import stored_downloads

    return stored_downloads.read(url)
