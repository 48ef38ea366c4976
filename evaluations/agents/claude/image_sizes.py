"""How large a screenshot each model takes."""

from math import ceil

from evaluations.agents.claude.models import Traits
from vmcontrol.scaling import Pair, scaled

# The limit in a request of more than 20 images. A sent image can never be made smaller later,
# so it applies from the first one.
_LONGEST_SIDE = 2000


def image_tokens(size: Pair) -> int:
    return ceil(size[0] / 28) * ceil(size[1] / 28)


def largest_view(native: Pair, traits: Traits) -> Pair:
    """The native size, or the largest of the same shape that the model takes."""
    side = min(max(native), traits.image_side, _LONGEST_SIDE)
    while image_tokens(size := scaled(native, side / max(native))) > traits.image_tokens:
        side -= 1
    return size
