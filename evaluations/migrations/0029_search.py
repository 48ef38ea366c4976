import django.db.models.deletion
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from evaluations.store.search import engines


def install(_: object, schema_editor: BaseDatabaseSchemaEditor) -> None:
    engines.install(schema_editor.connection.alias)


class Migration(migrations.Migration):
    dependencies = [
        ("evaluations", "0028_rater_share"),
    ]

    operations = [
        migrations.CreateModel(
            name="SearchChunk",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="search_chunks",
                        to="evaluations.session",
                    ),
                ),
                (
                    "places",
                    models.JSONField(
                        help_text="For each passage in `words`: its event’s seq, its step."
                    ),
                ),
                ("words", models.TextField()),
            ],
        ),
        migrations.RunSQL(
            migrations.RunSQL.noop, "DROP TABLE IF EXISTS evaluations_searchchunk_fts"
        ),
        migrations.RunPython(install, migrations.RunPython.noop),
    ]
