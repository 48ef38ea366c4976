"""The researcher's admin pages."""

from evaluations.admin import agents, exports, imports, packs, skipped_work, studies, tasks  # noqa: F401
