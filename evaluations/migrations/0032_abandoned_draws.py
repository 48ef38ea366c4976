from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("evaluations", "0031_task_languages"),
    ]

    operations = [
        migrations.CreateModel(
            name="AbandonedDraw",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("study_name", models.CharField(max_length=100)),
                ("seed", models.PositiveIntegerField()),
                (
                    "tasks",
                    models.JSONField(help_text="Those that it drew from, by pack and key."),
                ),
                ("agent_versions", models.JSONField()),
            ],
        ),
    ]
