"""The smallest request that shows whether a model can be reached and takes images."""

from io import BytesIO
from threading import Event, Timer

from PIL import Image

from evaluations.agents.base import AgentError, CutShortError
from evaluations.agents.shared.question import Asker, Question

SECONDS = 60


class _OneImage:
    def __init__(self) -> None:
        file = BytesIO()
        Image.new("RGB", (224, 224), "blue").save(file, "WEBP", lossless=True)
        self._content = file.getvalue()

    def put(self, content: bytes, extension: str) -> str:
        self._content = content
        return f"square.{extension}"

    def get(self, name: str) -> bytes:
        return self._content


def ask_about_a_square(asker: Asker, model: str) -> str:
    question = Question("Answer in one word.", "What colour is this?", ["square.webp"], _OneImage())
    cancel = Event()
    timer = Timer(SECONDS, cancel.set)
    timer.start()
    try:
        answer = asker.ask(question, cancel)
    except CutShortError:
        raise AgentError(f"{model} did not answer in {SECONDS} seconds.") from None
    finally:
        timer.cancel()
    said = " ".join(answer.text.split())[:80]
    answered = f"{model} answered “{said}” about a blue square"
    if answer.usage.unreported:
        return (
            f"{answered}. Its endpoint does not report usage: its tokens and cost will be "
            "unknown, and it cannot run under a limit or a budget of either."
        )
    return f"{answered}, using {answer.usage.tokens} tokens."
