/** The timeline, its buttons and their keys. */

import { byId, el, find, setText } from "../shared/dom.js";
import { clock, number, sentence } from "../shared/formatting.js";
import { bindKeys } from "../shared/shortcuts.js";

/** @import {TimelinePoint} from "../shared/timeline-points.js" */
/** @import {Player} from "./player.js" */

const scrubber = find("scrubber", HTMLInputElement);
const speed = find("speed", HTMLSelectElement);
let addressTimer = 0;

/** @type {(index: number, points: TimelinePoint[]) => string} */
const share = (index, points) => `${(100 * index) / Math.max(1, points.length - 1)}%`;

/**
 * @param {TimelinePoint | undefined} point
 * @param {string | null} [list] The reader's own way here, which a copied link leaves out.
 */
function linkTo(point, list) {
  const url = new URL(location.href);
  url.search = point?.step ? `step=${point.step}` : "";
  if (list) url.searchParams.set("list", list);
  return url.href;
}

/**
 * @param {Player} player
 * @param {TimelinePoint[]} points
 */
export function showPosition({ index, playing }, points) {
  const [point, last] = [points[index], points.at(-1)];
  if (!point || !last) return;
  const step = `${point.ofStep ? "Step" : "After step"} ${number(point.step)} of ${number(last.step)}`;
  const position = point.step ? step : "Start";
  setText(byId("position"), position);
  setText(byId("clock"), `${clock(point.seconds)} / ${clock(last.seconds)}`);
  scrubber.value = String(index);
  scrubber.ariaValueText = `${position}: ${point.caption}`;
  scrubber.style.setProperty("--at", share(index, points));
  byId("play").ariaLabel = playing ? "Pause" : "Play";
  setText(byId("copy-label"), "Copy link");
  // Browsers refuse a flood of changes to the address.
  clearTimeout(addressTimer);
  const list = new URLSearchParams(location.search).get("list");
  addressTimer = setTimeout(() => history.replaceState(null, "", linkTo(point, list)), 200);
}

/**
 * @param {Player} player
 * @param {TimelinePoint[]} points
 */
export function bindTimeline(player, points) {
  find("player", HTMLFieldSetElement).disabled = false;
  scrubber.max = String(points.length - 1);
  scrubber.addEventListener("input", () => player.seek(scrubber.valueAsNumber));
  points.forEach(({ marker, caption }, index) => {
    if (!marker) return;
    const element = el("span", { "data-marker": marker, title: `${sentence(marker)}: ${caption}` });
    element.style.setProperty("--at", share(index, points));
    element.addEventListener("click", () => player.seek(index));
    byId("markers").append(element);
  });

  for (const rare of ["milestone", "guardrail"]) {
    byId(`${rare}-legend`).hidden = !points.some(({ marker }) => marker === rare);
  }

  const changeSpeed = (by = 0) => {
    speed.selectedIndex = Math.max(0, Math.min(speed.length - 1, speed.selectedIndex + by));
    player.speed = Number(speed.value);
  };
  speed.addEventListener("change", () => changeSpeed());
  changeSpeed();

  const actions = {
    play: () => player.toggle(),
    back: () => player.seek(player.index - 1),
    forward: () => player.seek(player.index + 1),
    "previous-marker": () => player.seekMarker(-1),
    "next-marker": () => player.seekMarker(1),
    "copy-link": () => copy(linkTo(points[player.index])),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  // The arrows move a zoomed screen while it has the focus.
  const panning = () => document.querySelector(".zoomed .viewport:focus") !== null;
  bindKeys({
    " ": actions.play,
    ArrowLeft: () => !panning() && actions.back(),
    ArrowRight: () => !panning() && actions.forward(),
    "Shift+ArrowLeft": actions["previous-marker"],
    "Shift+ArrowRight": actions["next-marker"],
    Home: () => player.seek(0),
    End: () => player.seek(points.length),
    "-": () => changeSpeed(-1),
    "+": () => changeSpeed(1),
    "=": () => changeSpeed(1),
    "Alt+Z": () => byId("zoom").click(),
  });
}

/** @param {string} link */
async function copy(link) {
  try {
    await navigator.clipboard.writeText(link);
    setText(byId("copy-label"), "Copied");
  } catch {
    prompt("The link to this step:", link);
  }
}
