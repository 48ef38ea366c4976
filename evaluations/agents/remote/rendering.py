"""An observation as the JSON that a remote agent reads."""

import base64
import io
from collections.abc import Callable

from PIL import Image

from evaluations.agents.base import ImageStore
from evaluations.agents.remote.wire import Observation
from evaluations.protocol.calls import CallResult
from vmcontrol import png
from vmcontrol.actions import Screenshot, Zoom

MOST_MAGNIFICATION = 4


def render(
    observation: Observation, images: ImageStore, png_of: Callable[[str], bytes] | None
) -> dict[str, object]:
    """Without `png_of`, which gives a stored screen as PNG, screens go as they are stored."""
    width, height = observation.screen_size
    form, content_of = ("png", png_of) if png_of else ("webp", images.get)
    screen = {"width": width, "height": height, form: _base64(content_of(observation.screen))}
    if form == "webp" and observation.unmarked_screen not in ("", observation.screen):
        screen["unmarked"] = _base64(images.get(observation.unmarked_screen))
    return {
        "step": observation.step,
        "instruction": observation.instruction,
        "rules": observation.rules,
        "related_apps": observation.related_apps,
        "briefing": observation.briefing,
        "may_ask": observation.may_ask,
        "messages": observation.messages,
        "results": [_result(result, images, form) for result in observation.results],
        "first_step": observation.first_step,
        "earlier_steps": [
            {
                "step": earlier.step,
                "message": earlier.message,
                "results": [_result(result, images, form) for result in earlier.results],
            }
            for earlier in observation.earlier_steps
        ],
        "step_dropped": observation.step_dropped,
        "screen": screen,
    }


def _result(result: CallResult, images: ImageStore, form: str) -> dict[str, object]:
    action = result.call.action
    shown: dict[str, object] = {
        "action": action.model_dump(mode="json", exclude_none=True),
        "status": result.status,
        "text": result.text,
    }
    if result.status == "cut_short" and result.typed is not None:
        shown["typed"] = result.typed
    if result.approved:
        shown["approved"] = True
    if result.status == "ok" and result.image:
        if form == "webp" and isinstance(action, Screenshot | Zoom):
            shown["webp"] = _base64(images.get(result.image))
        elif isinstance(action, Zoom):
            screen = Image.open(io.BytesIO(images.get(result.image)))
            shown["png"] = _base64(png.encode(_magnified(screen, action)))
    return shown


def _magnified(screen: Image.Image, zoom: Zoom) -> Image.Image:
    part = screen.crop(zoom.region)
    fits = min(screen.width // part.width, screen.height // part.height, MOST_MAGNIFICATION)
    scale = max(fits, 1)
    return part.resize((part.width * scale, part.height * scale), Image.Resampling.LANCZOS)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
