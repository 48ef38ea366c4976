"""How accurate, fast and small one step is at 1920x1080: `python -m benchmarks.step`."""

import argparse
import hashlib
import io
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from PIL.Image import Image

from benchmarks import fresh_scenes, scenes
from benchmarks.mismatch import Match, compare, tooltips
from benchmarks.scenes import Scene
from benchmarks.tables import row, table
from benchmarks.workerless import new_home
from vmcontrol.actions import Action, Click
from vmcontrol.interfaces import Desktop
from vmcontrol.settling import SettleRule

if TYPE_CHECKING:
    from benchmarks.stepping import SteppedLoop, Stored

LATER_SECONDS = 3
BETWEEN_CLICKS_SECONDS = 0.8
CLICKS = 20
FIRST = SettleRule.proofs
_TOOLS = "sudo apt-get install --no-install-recommends scrot x11-utils"


@dataclass(frozen=True)
class Step:
    stored: "Stored"
    match: Match
    later: bytes
    retaken: bool
    """The session will take the observation again, and ask the agent anew."""


def watched_step(session: "SteppedLoop", seconds: float, name: str, out: Path) -> Step:
    """Take a step, and compare its observation with the screen so much later."""
    stored = session.step()
    showing = tooltips(session.desktop)
    later = session.desktop.observe(pause=seconds)
    match = compare(stored.image, later.image, showing + tooltips(session.desktop))
    retaken = session.desktop.observed_too_soon()
    folder = out / ("retaken" if retaken else match.name.lower())
    folder.mkdir(exist_ok=True)
    (folder / f"{name}-observed.webp").write_bytes(stored.webp)
    if match is not Match.SAME:
        (folder / f"{name}-later.webp").write_bytes(later.webp)
    times = f"{_ms(stored.seconds)}, {_ms(stored.after_last_change)} after the last change"
    print(f"{name}: {times}, {match.value}{', retaken' * retaken}", file=sys.stderr)
    return Step(stored, match, later.webp, retaken)


def baseline_step(desktop: Desktop, action: Action, folder: Path) -> float:
    assert isinstance(action, Click)
    assert action.coordinate
    started = time.perf_counter()
    click = desktop.guest.run(["xdotool", "mousemove", *map(str, action.coordinate), "click", "1"])
    shot = desktop.guest.run(["scrot", "--pointer", "--overwrite", "/tmp/shot.png"])
    png = desktop.guest.get_file("/tmp/shot.png")
    if click.returncode or shot.returncode or not png:
        sys.exit(f"the baseline failed: {click.stderr}{shot.stderr}")
    (folder / f"{hashlib.sha256(png).hexdigest()}.png").write_bytes(png)
    return time.perf_counter() - started


def race(scene: Scene, image: str, out: Path) -> str:
    """Time both ways in turn, so that both meet the same load."""
    from benchmarks.stepping import session_of

    clicks = list(islice(cycle(scene.actions), 2 * CLICKS))
    steps, baseline = [], []
    with session_of(replace(scene, actions=clicks[::2]), image) as session:
        if session.desktop.guest.run("command -v scrot", shell=True).returncode:
            sys.exit(f"The baseline needs scrot in the desktop. On the host: {_TOOLS}")
        for number, click in enumerate(clicks[1::2], 1):
            name = f"{scene.name}-click-{number:02}"
            steps.append(watched_step(session, BETWEEN_CLICKS_SECONDS, name, out))
            baseline.append(baseline_step(session.desktop, click, out))
            session.desktop.observe(pause=BETWEEN_CLICKS_SECONDS)
    seconds = [step.stored.seconds for step in steps]
    ours = [median(each) for each in (seconds, seconds[:FIRST], seconds[FIRST:])]
    return row(
        scene.name,
        _ms(median(baseline)),
        *(f"{_ms(each)} ({each / median(baseline):.2f})" for each in ours),
        _ms(median(step.stored.after_last_change for step in steps)),
        _ms(max(step.stored.after_last_change for step in steps)),
        sum(step.retaken for step in steps),
        sum(step.match is Match.DIFFERENT and not step.retaken for step in steps),
    )


def play(scene: Scene, image: str, out: Path) -> Iterator[tuple[Step, bool]]:
    """Each step, and whether it changed the screen."""
    from benchmarks.stepping import session_of

    with session_of(scene, image) as session:
        if session.desktop.guest.run("command -v xprop", shell=True).returncode:
            sys.exit(f"Finding tooltips needs xprop in the desktop. On the host: {_TOOLS}")
        before = session.desktop.observe().webp
        for number in range(1, len(scene.actions) + 1):
            step = watched_step(session, LATER_SECONDS, f"{scene.name}-{number:02}", out)
            yield step, step.later != before
            before = step.later


def report_accuracy(chosen: list[Scene], image: str, out: Path) -> list[Step]:
    played = {scene.name: list(play(scene, image, out)) for scene in chosen}
    every = [each for steps in played.values() for each in steps]
    matches = (match.value.capitalize() for match in Match)
    print(table("Scene", "Actions", *matches, "Retaken", "No effect", "At the cap", "Median step"))
    for name, steps in {**played, "all": every}.items():
        kept = [step.match for step, _ in steps if not step.retaken]
        counts = [kept.count(match) for match in Match]
        counts += [sum(step.retaken for step, _ in steps)]
        counts += [sum(not changed for _, changed in steps)]
        counts += [sum(not step.stored.settled for step, _ in steps)]
        print(row(name, len(steps), *counts, _ms(median(step.stored.seconds for step, _ in steps))))
    return [step for step, _ in every]


def report_size(steps: list[Step]) -> None:
    webp = sum(len(step.stored.webp) for step in steps)
    print(table("The same frames as", "Bytes", "Stored WebP", "Ratio"))
    for level in (1, 6):
        png = sum(_png_size(step.stored.image, level) for step in steps)
        print(row(f"PNG, level {level}", f"{png:,}", f"{webp:,}", f"{webp / png:.2f}"))


def _png_size(image: Image, level: int) -> int:
    output = io.BytesIO()
    image.save(output, "PNG", compress_level=level)
    return output.tell()


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms"


def main() -> None:
    parts = {
        "accuracy": scenes.TUNED,
        "earlier": [*fresh_scenes.FIRST, *fresh_scenes.SECOND, *fresh_scenes.THIRD],
        "fresh": fresh_scenes.FOURTH,
        "speed": scenes.SPEED,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, help="by default, accuracy and speed")
    parser.add_argument("--image", default="", help="a built image, for the host's programs")
    parser.add_argument("--scene", action="append", help="only the scenes so named")
    asked = parser.parse_args()
    wanted = [asked.only] if asked.only else ["accuracy", "speed"]
    chosen = {
        part: [each for each in parts[part] if not asked.scene or each.name in asked.scene]
        for part in wanted
    }
    if not any(chosen.values()):
        parser.error(f"the scenes are {', '.join(s.name for part in wanted for s in parts[part])}")
    out = Path(tempfile.mkdtemp(prefix="step-benchmark-"))
    loads = [os.getloadavg()[0]]
    with new_home():
        if tuned := chosen.get("accuracy"):
            report_size(report_accuracy(tuned, asked.image, out))
        if fresh := chosen.get("fresh") or chosen.get("earlier"):
            report_accuracy(fresh, asked.image, out)
        if raced := chosen.get("speed"):
            rows = [race(scene, asked.image, out) for scene in raced]
            ours = ("Ours (ratio)", f"First {FIRST}", "The rest")
            late = ("After the last change", "At most")
            print(table("Click", "Baseline", *ours, *late, "Retaken", "Stale"))
            print(*rows, sep="\n")
    loads.append(os.getloadavg()[0])
    print(f"\n{os.cpu_count()} cores; load average {', '.join(f'{load:.1f}' for load in loads)}")
    print(f"Frames, and the pairs that differ: {out}")


if __name__ == "__main__":
    main()
