/** The time that a rater spends on a rating: while the page is before them, and they are there. */

import { isIdle } from "../shared/presence.js";
import { draft } from "./draft.js";

let running = false;

/** @param {boolean} asked Whether the rating is due. */
export const runClock = (asked) => (running = asked);

setInterval(() => {
  if (running && document.hasFocus() && !isIdle()) draft.addSecond();
}, 1000);
