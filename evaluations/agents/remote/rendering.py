"""An observation as the JSON that a remote agent reads."""

import base64
import io

from PIL import Image

from evaluations.agents.base import ImageStore
from evaluations.agents.remote.wire import Observation
from evaluations.protocol.calls import CallResult
from vmcontrol.actions import Zoom

MOST_MAGNIFICATION = 4


def render(observation: Observation, images: ImageStore) -> dict[str, object]:
    width, height = observation.screen_size
    screen = Image.open(io.BytesIO(images.get(observation.screen)))
    return {
        "step": observation.step,
        "instruction": observation.instruction,
        "rules": observation.rules,
        "related_apps": observation.related_apps,
        "briefing": observation.briefing,
        "may_ask": observation.may_ask,
        "messages": observation.messages,
        "results": [_result(result, images) for result in observation.results],
        "first_step": observation.first_step,
        "earlier_steps": [
            {
                "step": earlier.step,
                "message": earlier.message,
                "results": [_result(result, images) for result in earlier.results],
            }
            for earlier in observation.earlier_steps
        ],
        "step_dropped": observation.step_dropped,
        "screen": {"width": width, "height": height, "png": _png(screen)},
    }


def _result(result: CallResult, images: ImageStore) -> dict[str, object]:
    action = result.call.action
    shown: dict[str, object] = {
        "action": action.model_dump(mode="json", exclude_none=True),
        "status": result.status,
        "text": result.text,
    }
    if result.status == "cut_short" and result.typed is not None:
        shown["typed"] = result.typed
    if isinstance(action, Zoom) and result.status == "ok" and result.image:
        shown["png"] = _png(_magnified(Image.open(io.BytesIO(images.get(result.image))), action))
    return shown


def _magnified(screen: Image.Image, zoom: Zoom) -> Image.Image:
    part = screen.crop(zoom.region)
    fits = min(screen.width // part.width, screen.height // part.height, MOST_MAGNIFICATION)
    scale = max(fits, 1)
    return part.resize((part.width * scale, part.height * scale), Image.Resampling.LANCZOS)


def _png(image: Image.Image) -> str:
    content = io.BytesIO()
    image.convert("RGB").save(content, "PNG", compress_level=3)
    return base64.b64encode(content.getvalue()).decode()
