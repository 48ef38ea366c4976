/** The tabs over the stage. The screen, the files and the verdict each get the whole of it. */

import { byId } from "./dom.js";

/** @typedef {"screen" | "files" | "verdict"} View */

/** @type {View[]} */
const VIEWS = ["screen", "files", "verdict"];
const tabOf = (/** @type {View} */ view) => byId(`${view}-tab`);
const offered = () => VIEWS.filter((view) => !tabOf(view).hidden);
/** @type {View} */
let current = "screen";

/** @param {View} chosen */
export function openView(chosen) {
  if (chosen === current || tabOf(chosen).hidden) return;
  current = chosen;
  for (const view of VIEWS) {
    tabOf(view).ariaSelected = String(view === chosen);
    tabOf(view).tabIndex = view === chosen ? 0 : -1;
    byId(`${view}-view`).hidden = view !== chosen;
  }
  byId(`${chosen}-view`).dispatchEvent(new Event("opened"));
  for (const player of byId("files-view").querySelectorAll("audio, video")) {
    if (player instanceof HTMLMediaElement) player.pause();
  }
}

/**
 * @param {View} view
 * @param {boolean} available
 */
export function offerView(view, available) {
  if (!available && view === current) openView("screen");
  tabOf(view).hidden = !available;
  byId("views").hidden = offered().length < 2;
}

/** @param {number} by */
export function cycleView(by = 1) {
  const views = offered();
  openView(views.at((views.indexOf(current) + by) % views.length) ?? "screen");
}

for (const view of VIEWS) tabOf(view).addEventListener("click", () => openView(view));
byId("views").addEventListener("keydown", (event) => {
  if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
  event.stopPropagation();
  cycleView(event.key === "ArrowLeft" ? -1 : 1);
  tabOf(current).focus();
});
