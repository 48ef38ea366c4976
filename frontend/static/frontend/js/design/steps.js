/** Shows one step of the form at a time. Each is an entry in the history, so Back goes back one. */

import { byId } from "../shared/dom.js";
import { form } from "./form.js";

const steps = [...form.querySelectorAll(".step")];
const [previous, next] = [byId("previous-step"), byId("next-step")];
let current = 0;

/** Opens whatever hides a step or a field. @param {Element | null | undefined} target */
function reveal(target) {
  current = Math.max(0, steps.indexOf(target?.closest(".step") ?? form));
  const links = byId("steps").querySelectorAll("a");
  steps.forEach((step, index) => {
    step.toggleAttribute("data-current", index === current);
    const link = links[index];
    if (link) link.ariaCurrent = index === current ? "step" : null;
  });
  target?.closest("details")?.setAttribute("open", "");
  previous.hidden = current === 0;
  next.hidden = current === steps.length - 1;
}

/** @param {Element | null | undefined} target */
function focus(target) {
  const first = target?.querySelector("h2, input, select, textarea:not([hidden])");
  if (first instanceof HTMLElement) first.focus();
}

/** @param {string} hash */
const named = (hash) => document.getElementById(hash.slice(1));

/** @param {Element | null | undefined} target */
function go(target) {
  const before = current;
  reveal(target);
  if (current !== before) history.pushState(history.state, "", `#${steps[current]?.id}`);
  focus(target);
}

export function showSteps() {
  const fault = form.querySelector(".entry:has(.fault)");
  reveal(fault ?? named(location.hash));
  if (fault) history.replaceState(history.state, "", `#${steps[current]?.id}`);
  // Once the rubric's editor has taken its field's place.
  if (fault) addEventListener("load", () => focus(fault));

  previous.addEventListener("click", () => go(steps[current - 1]));
  next.addEventListener("click", () => go(steps[current + 1]));
  form.addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a[href^='#']");
    if (!(link instanceof HTMLAnchorElement)) return;
    event.preventDefault();
    go(named(link.hash));
  });
  addEventListener("popstate", () => {
    const before = current;
    if (!location.hash || form.contains(named(location.hash))) reveal(named(location.hash));
    if (current !== before) focus(steps[current]);
  });
}
