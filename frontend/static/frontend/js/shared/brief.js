/** Who the rater plays, and the phases so far. */

import { byId, el, folded, whenChanged } from "./dom.js";
import { sentence } from "./formatting.js";

export const showBrief = whenChanged((/** @type {Brief} */ brief) => {
  const current = Math.max(brief.phase, 1);
  // Any other task's brief is its instruction, which opens the conversation.
  byId("brief").hidden = !brief.interactive;
  byId("phase").hidden = false;
  byId("phase").textContent = `Phase ${current} of ${brief.phase_count}`;
  const traits = Object.entries(brief.persona).map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return el("li", {}, el("strong", {}, `${sentence(name)}: `), folded(text, 120));
  });
  const phases = brief.phases.map((instruction, index) =>
    el(
      "li",
      index + 1 === current ? { "aria-current": "step" } : {},
      el("span", { class: "phase-number" }, String(index + 1)),
      el(
        "span",
        { class: "words", dir: "auto" },
        folded(instruction, index + 1 === current ? 400 : 40),
      ),
    ),
  );
  const body = byId("brief-body");
  body.replaceChildren(el("ol", { class: "phases", "aria-label": "Phases so far" }, ...phases));
  if (traits.length)
    body.prepend(el("ul", { class: "persona", "aria-label": "Persona" }, ...traits));
  const shown = phases[current - 1];
  if (shown && current > 1) {
    const bottom = shown.offsetTop + shown.offsetHeight + 8;
    body.scrollTop = Math.min(shown.offsetTop, bottom - body.clientHeight);
  }
});
