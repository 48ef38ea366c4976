/** The comparison: joins its two sides and its form to the keyboard. */

import { byId, find } from "../shared/dom.js";
import { listenForKeys } from "../shared/key-chords.js";
import { bindDecision, forgetDraft } from "./comparison-form.js";
import { ComparisonSide } from "./comparison-side.js";

const [a, b] = [new ComparisonSide("a"), new ComparisonSide("b")];
let active = a;

/** @param {ComparisonSide} chosen */
function activate(chosen) {
  active = chosen;
  for (const side of [a, b]) side.element.toggleAttribute("data-active", side === chosen);
}

/**
 * Arrows in the group of choices are its own.
 * @param {() => void} action
 */
const stepping = (action) => (/** @type {KeyboardEvent} */ event) =>
  !(event.target instanceof Element && event.target.matches("[type=radio]")) && action();

const showKeys = () => find("keys", HTMLDialogElement).showModal();
const form = document.getElementById("decision");
if (!form) {
  forgetDraft();
  document.getElementById("next-work")?.focus();
}
activate(a);
for (const side of [a, b]) {
  for (const kind of ["focusin", "pointerdown"]) {
    side.element.addEventListener(kind, () => activate(side));
  }
}
byId("show-keys").addEventListener("click", showKeys);
listenForKeys({
  "?": showKeys,
  a: () => a.focus(),
  b: () => b.focus(),
  z: () => active.enlarge(),
  ArrowLeft: stepping(() => active.move(-1)),
  ArrowRight: stepping(() => active.move(1)),
  "Shift+ArrowLeft": () => [a, b].forEach((side) => side.move(-1)),
  "Shift+ArrowRight": () => [a, b].forEach((side) => side.move(1)),
  Home: () => active.seek(0),
  End: () => active.seek(Infinity),
  ...(form instanceof HTMLFormElement ? bindDecision(form) : {}),
});
await Promise.all([a.load(), b.load()]);
