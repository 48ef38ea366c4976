"""The neutral prompt, as the columns of a training export."""

from typing import Any

from evaluations.agents.neutral.prompts import RECENT_TURNS, NeutralPrompts, Part
from evaluations.exports.episodes import Episode
from evaluations.guardrails.briefing import briefing

LIMITS = (
    "Prompts are Deskcraft's own wording, which only a `neutral` agent was sent. A prompt has one "
    f"screen, the whole conversation, and the actions of the last {RECENT_TURNS} turns.",
    "The assistant's earlier messages include what a person did at the desktop.",
)


def message(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "content": [{"type": "text", "text": text}]}


class Prompter:
    def __init__(self, episode: Episode) -> None:
        self._prompts = NeutralPrompts(episode.turns, episode.screen_size, briefing(episode.plan))

    def before(self, index: int) -> dict[str, Any]:
        """The columns `prompt` and `prompt_made_by`, for a decision in this place."""
        messages = self._prompts.before(index)
        return {
            "prompt": [
                {"role": parts[0].role, "content": [*map(_cell, parts)]} for parts in messages
            ],
            "prompt_made_by": [[part.made_by for part in parts] for parts in messages],
        }


def _cell(part: Part) -> dict[str, Any]:
    return {"type": "image" if part.text is None else "text", "text": part.text}
