"""What each model accepts."""

import re
from dataclasses import dataclass, replace
from functools import cache
from math import ceil
from typing import Literal, get_args

from vmcontrol.scaling import Pair, scaled

ToolVersion = Literal["computer_toolset_20260801", "computer_20251124", "computer_20250124"]
Effort = Literal["low", "medium", "high", "xhigh", "max"]

TOOLSET: ToolVersion = "computer_toolset_20260801"
# The limit in a request of more than 20 images. A sent image can never be made smaller later,
# so it applies from the first one.
_LONGEST_SIDE = 2000


@dataclass(frozen=True)
class Traits:
    tool_versions: tuple[ToolVersion, ...] = (TOOLSET,)
    """The first is the default."""
    efforts: tuple[Effort, ...] = ("low", "medium", "high", "xhigh", "max")
    adaptive_thinking: bool = True
    context_tokens: int = 1_000_000
    image_side: int = 2576
    image_tokens: int = 4784

    @property
    def images_per_request(self) -> int:
        return 600 if self.context_tokens > 200_000 else 100


_CURRENT = Traits()
_EITHER_TOOL = Traits(tool_versions=(TOOLSET, "computer_20251124"))
_V4_7 = Traits(tool_versions=("computer_20251124",))
_V4_6 = replace(_V4_7, efforts=("low", "medium", "high", "max"), image_side=1568, image_tokens=1568)
_OPUS_4_5 = replace(
    _V4_6, efforts=("low", "medium", "high"), adaptive_thinking=False, context_tokens=200_000
)
_V4_5 = replace(_OPUS_4_5, tool_versions=("computer_20250124",), efforts=())
_UNKNOWN = Traits(
    tool_versions=(TOOLSET, "computer_20251124", "computer_20250124"), context_tokens=200_000
)

_KNOWN = {
    "claude-opus-5-6": _CURRENT,
    "claude-sonnet-5-6": _CURRENT,
    "claude-fable-5-2": _CURRENT,
    "claude-haiku-5-5": _CURRENT,
    "claude-sonnet-5-5": _CURRENT,
    "claude-opus-5-5": _CURRENT,
    "claude-fable-5-1": _CURRENT,
    "claude-opus-5": _EITHER_TOOL,
    "claude-sonnet-5": _EITHER_TOOL,
    "claude-fable-5": _EITHER_TOOL,
    "claude-opus-4-8": _EITHER_TOOL,
    "claude-opus-4-7": _V4_7,
    "claude-sonnet-4-6": _V4_6,
    "claude-opus-4-6": _V4_6,
    "claude-opus-4-5": _OPUS_4_5,
    "claude-haiku-4-5": _V4_5,
    # Retired by Anthropic, though a gateway to another cloud may still serve it.
    "claude-sonnet-4-5": _V4_5,
}


@cache
def offered_models() -> tuple[str, ...]:
    """Those that the installed SDK still lists, and has no date of retirement for."""
    from anthropic.resources.messages import messages
    from anthropic.types import Model

    current = set(get_args(get_args(Model)[0])) - vars(messages)["DEPRECATED_MODELS"].keys()
    return tuple(model for model in _KNOWN if model in current)


def traits_of(model: str) -> Traits:
    """A model that is not listed is taken to be newer than the list."""
    return _KNOWN.get(re.sub(r"[-@]\d{8}$", "", model), _UNKNOWN)


def image_tokens(size: Pair) -> int:
    return ceil(size[0] / 28) * ceil(size[1] / 28)


def largest_view(native: Pair, traits: Traits) -> Pair:
    """The native size, or the largest of the same shape that the model takes."""
    side = min(max(native), traits.image_side, _LONGEST_SIDE)
    while image_tokens(size := scaled(native, side / max(native))) > traits.image_tokens:
        side -= 1
    return size
