/** Whether anyone is at this page. */

const IDLE_MS = 120_000;
let lastSign = performance.now();

/** @param {() => void} listener */
export function onSignOfLife(listener) {
  for (const sign of ["keydown", "pointerdown", "pointermove", "wheel", "focus"]) {
    addEventListener(sign, listener, { capture: true, passive: true });
  }
}

onSignOfLife(() => (lastSign = performance.now()));

export const isIdle = () => performance.now() - lastSign >= IDLE_MS;
