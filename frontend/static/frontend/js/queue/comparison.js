/** The comparison: joins its two sides and its form to the keyboard. */

import { bindSides } from "../shared/comparison-keys.js";
import { ComparisonSide } from "../shared/comparison-side.js";
import { listenForKeys } from "../shared/key-chords.js";
import { bindDecision, forgetDraft } from "./comparison-form.js";

const [a, b] = [new ComparisonSide("a"), new ComparisonSide("b")];

const form = document.getElementById("decision");
if (!form) {
  forgetDraft();
  document.getElementById("next-work")?.focus();
}
listenForKeys({
  ...bindSides(a, b, (by) => [a, b].forEach((side) => side.move(by))),
  ...(form instanceof HTMLFormElement ? bindDecision(form) : {}),
});
await Promise.all([a, b].map((side) => side.load().then(() => side.seek(Infinity))));
