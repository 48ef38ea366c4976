"""What the rating form's template needs, on the site and in a saved replay."""

import json
from typing import Any

from evaluations.models import Session
from evaluations.ratings import labels, rubric


def rubric_context(session: Session) -> dict[str, Any]:
    return {
        "questions": rubric.rubric_of(session.study),
        "longest_comment": rubric.MAX_TEXT_CHARACTERS,
        "label_words": json.dumps({target.name: target.words for target in labels.TARGETS}),
    }
