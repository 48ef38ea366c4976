"""What a session's length costs its worker and its replay: `python -m benchmarks.long_session`."""

import time
from datetime import datetime
from itertools import pairwise
from statistics import median
from uuid import UUID

from benchmarks.site import Site, running_site, wait_until
from benchmarks.tables import row, table

EARLY, LATE, AROUND = 10, 1000, 100
REPLAYED_STEPS = (50, 2500)
ROUNDS = 7

# By the page's own clock, which starts with the navigation.
_NOTE_FIRST_SCREEN = """
const draw = CanvasRenderingContext2D.prototype.drawImage;
CanvasRenderingContext2D.prototype.drawImage = function (...given) {
  draw.apply(this, given);
  if (this.canvas.isConnected && document.getElementById("placeholder").hidden) {
    globalThis.shownAt ??= performance.now();
  }
};
"""


def press_keys(site: Site, count: int) -> UUID:
    """In the calculator, so that each step has a new screen to store."""
    from evaluations.protocol.plan import AgentConfig

    keys = ["Escape" if number % 8 == 0 else str(number % 9 + 1) for number in range(count)]
    script = [{"action": "wait", "duration": 2}, *({"action": "key", "text": key} for key in keys)]
    agent = AgentConfig.model_validate({"kind": "script", "script": script})
    return site.start(agent, ["galculator"], pause=0.02).id


def step_times(session: UUID) -> list[datetime]:
    from evaluations.store import traces

    return [each.at for each in traces.read_events(session) if each.kind == "step"]


def steps(site: Site) -> None:
    """A second session starts at the first one's step 1,000, so that both meet the same load."""

    def reached(session: UUID) -> int:
        return int(site.rater.sessions.values_list("steps", flat=True).get(id=session))

    old, memory = press_keys(site, LATE + 4 * AROUND), {}
    wait_until(lambda: reached(old))
    holder = site.busiest_worker()
    young = None
    while not young or reached(young) <= EARLY + AROUND:
        memory[step := reached(old)] = holder.memory_info().rss >> 20
        young = young or (press_keys(site, 2 * AROUND) if step >= LATE else None)
        time.sleep(0.1)
    early = step_times(young)[EARLY - 1 : EARLY + AROUND]
    late = [each for each in step_times(old) if early[0] <= each <= early[-1]]
    costs = [median((b - a).total_seconds() for a, b in pairwise(each)) for each in (early, late)]
    print(table("Steps, side by side", "Median", "Ratio"))
    for name, cost in zip((f"From {EARLY}", f"After {LATE:,}"), costs, strict=True):
        print(row(name, f"{cost * 1000:.0f} ms", f"{cost / costs[0]:.2f}"))
    print(table(f"{AROUND} steps from", "The worker’s memory: median", "Least", "Most"))
    for step in (EARLY, LATE // 2, LATE):
        used = [each for at, each in memory.items() if step <= at < step + AROUND]
        print(row(f"{step:,}", *(f"{pick(used):.0f} MiB" for pick in (median, min, max))))


def replays(site: Site) -> None:
    from benchmarks.population import one_session

    print(table("Replay", "Until its screen shows: in a new browser", "Median"))
    for count in REPLAYED_STEPS:
        with site.browser() as page:
            page.add_init_script(_NOTE_FIRST_SCREEN)
            session, times = one_session(count), []
            for _ in range(ROUNDS):
                page.goto("about:blank")
                page.goto(f"/sessions/{session.id}/replay/", wait_until="commit")
                times.append(page.wait_for_function("() => globalThis.shownAt").json_value() / 1000)
            cells = (f"{each * 1000:,.0f} ms" for each in (times[0], median(times)))
            print(row(f"{session.last_seq:,} events", *cells))


def main() -> None:
    with running_site(DESKCRAFT_SESSIONS="2") as site:
        replays(site)
        steps(site)


if __name__ == "__main__":
    main()
