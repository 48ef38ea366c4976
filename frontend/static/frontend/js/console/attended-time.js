/** How long the rater has had the present wait before them. With several sessions, that is not all of it. */

let hold = 0;
let seconds = 0;
/** @type {number | null} */
let since = null;

function count() {
  const now = performance.now();
  if (since !== null) seconds += (now - since) / 1000;
  since = hold && document.visibilityState === "visible" && document.hasFocus() ? now : null;
}

/** @param {Status} status */
export function attend(status) {
  const seq = status.driving ? 0 : (status.hold?.seq ?? 0);
  if (seq !== hold) [hold, seconds, since] = [seq, 0, null];
  count();
}

export function attendedSeconds() {
  count();
  return hold ? seconds : undefined;
}

for (const change of ["focus", "blur", "visibilitychange"]) addEventListener(change, count);
