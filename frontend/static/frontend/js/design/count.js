/** The trials, raters, hours and cost of the form as it stands, which the server works out. */

import { byId, notice, setText } from "../shared/dom.js";
import { ask, keepAnswered, values } from "./form.js";

const NOT_COUNTED = ["name", "instructions", "consent", "rubric"];
const panel = byId("count");

const question = () =>
  Object.fromEntries(Object.entries(values()).filter(([name]) => !NOT_COUNTED.includes(name)));

/** @param {Record<string, string[]>} fields */
async function draw(fields) {
  const text = await (await ask("count", fields)).text();
  const fresh = new DOMParser().parseFromString(text, "text/html").body;
  const opened = [...panel.querySelectorAll("[open] > summary")].map((each) => each.textContent);
  const focused = panel.querySelector("summary:focus")?.textContent;
  panel.replaceChildren(...fresh.children);
  for (const summary of panel.querySelectorAll("summary")) {
    summary.parentElement?.toggleAttribute("open", opened.includes(summary.textContent));
    if (summary.textContent === focused) summary.focus();
  }
  setText(byId("count-said"), panel.querySelector("[data-said]")?.textContent ?? "");
}

/** @param {string} cause */
function fail(cause) {
  panel.replaceChildren(notice("bad", cause));
  setText(byId("count-said"), cause);
}

export const updateCount = keepAnswered(question, draw, fail, panel);
