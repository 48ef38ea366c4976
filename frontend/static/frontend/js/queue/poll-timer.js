/** A worker, because browsers slow a hidden tab's own timers to one a minute. */

const TICK_MS = 3000;

setInterval(() => postMessage(null), TICK_MS);
