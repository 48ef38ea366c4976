/** Two replays side by side: opens them at their first difference, and steps them together. */

import { bindSides } from "../shared/comparison-keys.js";
import { ComparisonSide } from "../shared/comparison-side.js";
import { byId, el, find } from "../shared/dom.js";
import { latestOutcome } from "../shared/formatting.js";
import { listenForKeys } from "../shared/key-chords.js";
import { sharedTrack, stepAlong } from "./shared-track.js";

/** @import {Position} from "./shared-track.js" */

/** @type {{a: {seq: number | null}, b: {seq: number | null}, matched: Position[]}} */
const difference = JSON.parse(byId("difference-data").textContent ?? "");
const [a, b] = [new ComparisonSide("a"), new ComparisonSide("b")];
const together = find("together", HTMLInputElement);

/** @param {Position} position */
function show(position) {
  a.seek(position[0]);
  b.seek(position[1]);
}

/** @param {ComparisonSide} side */
async function load(side) {
  const status = await side.load();
  const { id } = side.element;
  const replay = find(`${id}-replay`, HTMLAnchorElement);
  side.onShown = () => (replay.search = side.point?.step ? `step=${side.point.step}` : "");
  if (!status) return;
  const { words, tone } = status.end?.outcome
    ? latestOutcome(status.end.outcome, status.meaning)
    : { words: "Running", tone: "agent" };
  const badge = Object.assign(byId(`${id}-outcome`), { textContent: words, hidden: false });
  badge.dataset.tone = tone;
}

await Promise.all([load(a), load(b)]);

/** @type {Position} */
const parting = [a.indexOf(difference.a.seq), b.indexOf(difference.b.seq)];
/** @type {Position[]} */
const matched = difference.matched.map(([one, other]) => [a.indexOf(one), b.indexOf(other)]);
const anchors = [...matched, parting];
const track = sharedTrack(anchors, [a.last, b.last]);
const moveBoth = (/** @type {number} */ by) => show(stepAlong(track, [a.index, b.index], by));
const toDifference = document.getElementById("to-difference");

[a, b].forEach((side, which) => {
  side.step = (by) => (together.checked ? moveBoth(by) : side.move(by));
  side.goTo = (index) => {
    /** @param {Position} position */
    const fits = (position) => position[which] === index;
    const onTrack = index === side.last ? track.at(-1) : [parting, ...anchors, ...track].find(fits);
    if (together.checked && onTrack) show(onTrack);
    else side.seek(index);
  };
  const label = el("span", { class: "badge parting", "data-tone": "you" }, "First difference");
  if (toDifference) side.entryAt(parting[which] ?? 0)?.prepend(label);
});
toDifference?.addEventListener("click", () => show(parting));
listenForKeys({
  ...bindSides(a, b, moveBoth),
  d: () => toDifference?.click(),
  t: () => together.click(),
  n: () => document.getElementById("next-task")?.click(),
});
show(parting);
