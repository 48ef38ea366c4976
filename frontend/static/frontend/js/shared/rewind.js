/** Going back to a step, as a new session. */

import { byId, el, find, setText } from "./dom.js";
import { describe } from "./formatting.js";
import { postRequest } from "./page.js";

const form = find("rewind-form", HTMLFormElement);
const field = find("rewind-step", HTMLInputElement);
const agreed = find("rewind-agreed", HTMLInputElement);
let proposed = 1;

/**
 * @param {Status} status
 * @param {number} step The one in view.
 */
export function offerRewind({ may_branch, steps, drives, stage, assisted }, step) {
  byId("rewind").hidden = !may_branch || steps === 0;
  byId("rewind-unfinished").hidden = !drives || stage !== "working" || assisted;
  field.max = String(steps);
  proposed = Math.max(1, Math.min(steps, step));
}

/**
 * @param {string} before The step that was asked for.
 * @param {{question: string, approved: {step: number, action: Action, target: string | null}[]}} answer
 */
function askToRepeat(before, { question, approved }) {
  const lines = approved.map(({ step, action, target }) => {
    const { words, literal } = describe(action);
    const line = [`Step ${step}:`, words, literal, target && `on “${target}”`];
    return el("li", {}, line.filter(Boolean).join(" "));
  });
  byId("rewind-approved").replaceChildren(...lines);
  byId("rewind-approvals").hidden = lines.length === 0;
  byId("rewind-online").hidden = agreed.disabled = false;
  setText(byId("rewind-question"), question);
  agreed.value = before;
  agreed.focus();
}

function startOver() {
  byId("rewind-error").hidden = byId("rewind-online").hidden = agreed.disabled = true;
  agreed.checked = false;
}

field.addEventListener("input", startOver);
byId("rewind").addEventListener("click", () => {
  field.value = String(proposed);
  startOver();
  find("rewind-dialog", HTMLDialogElement).showModal();
});
byId("keep-place").addEventListener("click", () =>
  find("rewind-dialog", HTMLDialogElement).close(),
);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = find("really-rewind", HTMLButtonElement);
  button.disabled = true;
  const step = field.value;
  const response = await postRequest("branch/", { body: new FormData(form) });
  const answer = await response?.json().catch(() => null);
  button.disabled = false;
  if (answer?.url) return location.assign(String(answer.url));
  if (answer?.question) return askToRepeat(step, answer);
  setText(byId("rewind-error"), String(answer?.error ?? "The server did not answer. Try again."));
  byId("rewind-error").hidden = false;
});
