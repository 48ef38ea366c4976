/** The keyboard of a page with two sides, of which one is active. */

import { byId, find } from "./dom.js";

/** @import {ComparisonSide} from "./comparison-side.js" */

/**
 * Arrows in a group of choices are its own.
 * @param {() => void} action
 */
const stepping = (action) => (/** @type {KeyboardEvent} */ event) =>
  !(event.target instanceof Element && event.target.matches("[type=radio]")) && action();

/**
 * @param {ComparisonSide} a
 * @param {ComparisonSide} b
 * @param {(by: number) => void} moveBoth
 * @returns The shortcuts that work them.
 */
export function bindSides(a, b, moveBoth) {
  let active = a;
  /** @param {ComparisonSide} chosen */
  function activate(chosen) {
    active = chosen;
    for (const side of [a, b]) side.element.toggleAttribute("data-active", side === chosen);
  }
  activate(a);
  for (const side of [a, b]) {
    for (const kind of ["focusin", "pointerdown"]) {
      side.element.addEventListener(kind, () => activate(side));
    }
  }
  const showKeys = () => find("keys", HTMLDialogElement).showModal();
  byId("show-keys").addEventListener("click", showKeys);
  return {
    "?": showKeys,
    a: () => a.focus(),
    b: () => b.focus(),
    z: () => active.enlarge(),
    ArrowLeft: stepping(() => active.step(-1)),
    ArrowRight: stepping(() => active.step(1)),
    "Shift+ArrowLeft": () => moveBoth(-1),
    "Shift+ArrowRight": () => moveBoth(1),
    Home: () => active.goTo(0),
    End: () => active.goTo(active.last),
  };
}
