/** Going back to a step, as a new session: to look around there, or to correct that step. */

import { byId, el, find, setText } from "./dom.js";
import { actionLine, describe } from "./formatting.js";
import { postRequest } from "./page.js";

const form = find("rewind-form", HTMLFormElement);
const field = find("rewind-step", HTMLInputElement);
const agreed = find("rewind-agreed", HTMLInputElement);
const dialog = find("rewind-dialog", HTMLDialogElement);
const start = find("really-rewind", HTMLButtonElement);
const LONGEST_QUOTE = 200;
let proposed = 1;
let warnsOfMiss = false;

/**
 * @param {Status} status
 * @param {number} step The one in view.
 */
export function offerRewind({ may_branch, may_correct, steps, drives, stage, assisted }, step) {
  byId("rewind").hidden = !may_branch || steps === 0;
  warnsOfMiss = drives && stage === "working" && !assisted;
  byId("correction-ends").hidden = !drives || stage === "checking" || stage === "ended";
  for (const key of document.querySelectorAll("[data-correction]")) {
    key.toggleAttribute("hidden", !may_correct);
  }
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

/**
 * @param {number} step
 * @param {boolean} corrects
 */
function open(step, corrects) {
  field.value = String(step);
  find("rewind-corrects", HTMLInputElement).disabled = byId("correction-help").hidden = !corrects;
  byId("rewind-help").hidden = byId("rewind-choice").hidden = corrects;
  byId("rewind-unfinished").hidden = corrects || !warnsOfMiss;
  const heading = corrects ? `Show what step ${step} should have been` : "Rewind and branch";
  setText(byId("rewind-heading"), heading);
  setText(start, corrects ? "Go back and take over" : "Start the branch");
  startOver();
  dialog.showModal();
  // Words meant for the message box can open this, and their next space must not end the session.
  if (corrects) (byId("correction-ends").hidden ? start : byId("keep-place")).focus();
}

/** @param {import("./conversation-log.js").StepEntry} entry */
export function askToCorrect({ step, calls }) {
  const lines = calls.flatMap((call) => call.parts ?? call).map(({ action }) => actionLine(action));
  const did = [...(lines.join(" · ") || "No action")];
  const quote = did.slice(0, LONGEST_QUOTE).join("") + (did.length > LONGEST_QUOTE ? "…" : "");
  byId("wrong-step").replaceChildren(el("strong", {}, "The agent’s step: "), quote);
  open(step, true);
}

field.addEventListener("input", startOver);
byId("rewind").addEventListener("click", () => open(proposed, false));
byId("keep-place").addEventListener("click", () => dialog.close());
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  start.disabled = true;
  const step = field.value;
  const response = await postRequest("branch/", { body: new FormData(form) });
  const answer = await response?.json().catch(() => null);
  start.disabled = false;
  if (answer?.url) return location.assign(String(answer.url));
  if (answer?.question) return askToRepeat(step, answer);
  setText(byId("rewind-error"), String(answer?.error ?? "The server did not answer. Try again."));
  byId("rewind-error").hidden = false;
});
