"""From the rater's click to the agent's stopping: `python -m benchmarks.interrupt`."""

import socket
import threading
import time
from collections.abc import Callable
from queue import Queue
from uuid import UUID

from playwright.sync_api import Page

from benchmarks.site import running_site, spread, wait_until
from benchmarks.tables import row, table

CLICKS = 40
_NOTE_CLICKS = "addEventListener('click', () => (globalThis.clickedAt = Date.now() / 1000), true)"
_ROUND_TRIP = """async () => {
  const began = performance.now();
  await fetch("/healthz");
  return (performance.now() - began) / 1000;
}"""


class SilentModel:
    """Takes a request, never answers, and notes when the caller hangs up."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.calls: Queue[None] = Queue()
        self.hang_ups: Queue[float] = Queue()
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        while True:
            with self._listener.accept()[0] as caller:
                self.calls.put(None)
                while caller.recv(1 << 20):
                    pass
                self.hang_ups.put(time.time())


def interruptions(
    page: Page, session: UUID, begun: Callable[[int], None], ended: Callable[[], float]
) -> list[float]:
    page.goto(f"/sessions/{session}/")
    delays = []
    for number in range(CLICKS):
        begun(number)
        time.sleep(0.3)
        page.get_by_role("button", name="Interrupt", exact=True).click()
        resume = page.get_by_role("button", name="Resume", exact=True)
        resume.wait_for()
        delays.append(ended() - page.evaluate("clickedAt"))
        resume.click()
    return delays


def main() -> None:
    model = SilentModel()
    provider = {"ANTHROPIC_API_KEY": "a-dummy-key", "ANTHROPIC_BASE_URL": model.url}
    with running_site(**provider, NO_PROXY="127.0.0.1") as site, site.browser() as page:
        from evaluations.protocol.plan import AgentConfig
        from evaluations.store import traces

        page.add_init_script(_NOTE_CLICKS)
        print(table("From the click", "Median", "p95"))
        calling = site.start(AgentConfig(kind="anthropic", model="claude-sonnet-5-6"))
        found = interruptions(page, calling.id, lambda _: model.calls.get(), model.hang_ups.get)
        print(row("To the model’s connection closing", *spread(found)))

        script = [{"action": "wait", "duration": 60}] * (CLICKS + 1)
        waiting = site.start(AgentConfig.model_validate({"kind": "script", "script": script}))

        def began(number: int) -> None:
            wait_until(lambda: waiting.events.filter(kind="action_started").count() > number)

        def cut_at() -> float:
            events = traces.read_events(waiting.id)
            return max(each.at for each in events if each.kind == "action_finished").timestamp()

        print(row("To a wait ending", *spread(interruptions(page, waiting.id, began, cut_at))))
        trips = [page.evaluate(_ROUND_TRIP) for _ in range(CLICKS)]
        print(row("Baseline: the page fetches /healthz", *spread(trips)))


if __name__ == "__main__":
    main()
