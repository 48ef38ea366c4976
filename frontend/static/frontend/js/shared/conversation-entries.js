/** How each entry of a conversation looks. */

import { isListed, withParts } from "./conversation-log.js";
import { el, folded, icon } from "./dom.js";
import { counted, describe, fileName, markLine, sentence } from "./formatting.js";
import { targetLine } from "./guardrail-text.js";
import { iconOf } from "./preview.js";

/** @import {CallState, Entry, FilesEntry, StepEntry, UserEntry} from "./conversation-log.js" */

/** @type {Record<CallStatus, [string, Tone]>} */
const STATUSES = {
  ok: ["Done", "good"],
  failed: ["Failed", "bad"],
  cut_short: ["Cut short", "warning"],
  skipped: ["Not run", "quiet"],
  unknown: ["Unknown", "warning"],
  refused: ["Refused", "bad"],
};
const NAMED_FILES = 4;
const LATEST_PARTS = 12;
const PURPOSES = {
  instruction: "",
  answer: "answered",
  interruption: "interrupted",
  feedback: "gave feedback",
};

/**
 * @param {Entry} entry
 * @param {Status} status
 */
export function renderEntry(entry, status) {
  switch (entry.type) {
    case "step":
      return renderStep(entry);
    case "user":
      return renderUser(entry, status);
    case "agent": {
      const name = status.agent.scripted ? "Scripted agent" : "Agent";
      return speech("agent", name, `${entry.heading} · step ${entry.step}`, entry.text);
    }
    case "gesture":
      return renderGesture(entry.call);
    case "files":
      return renderFiles(entry);
    case "note": {
      const text = el("span", { class: "words" }, folded(entry.text, 240));
      return el("li", { class: "entry note row", "data-tone": entry.tone }, text);
    }
  }
}

/**
 * @param {"agent" | "user"} side
 * @param {string} name
 * @param {string} detail
 * @param {string} text
 */
export function speech(side, name, detail, text) {
  const isUser = side === "user";
  return el(
    "li",
    { class: `entry speech from-${side}`, "data-tone": isUser ? "you" : "agent" },
    el(
      "p",
      { class: "speaker row" },
      icon(isUser ? "person" : "agent"),
      el("strong", {}, name),
      ` ${detail}`,
    ),
    text && el("p", { class: "bubble words", dir: "auto" }, folded(text, 1200)),
  );
}

/**
 * @param {UserEntry} entry
 * @param {Status} status
 */
function renderUser({ said, newPhase }, status) {
  if (said.purpose === "instruction") return speech("user", "Instruction", "", said.text);
  const rater = status.drives ? "You" : "Rater";
  const detail = PURPOSES[said.purpose] + (newPhase ? ` · phase ${said.phase}` : "");
  const model = said.actor.startsWith("model:") && `Simulated user (${said.actor.slice(6)})`;
  const name = model || (said.actor === "script" ? "Script" : rater);
  const element = speech("user", name, detail, said.text);
  if (said.mark) element.append(el("p", { class: "hint" }, markLine(said.mark.box)));
  if (said.scripted_text) {
    element.append(el("p", { class: "hint words" }, `The agent also read: ${said.scripted_text}`));
  }
  return element;
}

/** @param {Action} action Its source and its result go below its row. */
const isSnippet = ({ action, source }) => action === "code" && Boolean(source);

/** @param {CallState} call */
function callWords({ action }) {
  const { icon: picture, words, literal } = describe(action);
  const typed = literal && !isSnippet(action) && el("code", {}, folded(literal, 120));
  return [icon(picture), el("span", { class: "words" }, `${words} `, typed)];
}

/** @param {CallState} call */
function renderGesture(call) {
  return el(
    "li",
    { class: "entry step gesture" },
    el("span", { class: "step-number" }, icon("person"), el("span", { class: "unseen" }, "Rater")),
    el("div", { class: "call" }, ...callWords(call)),
  );
}

/** @param {FilesEntry} entry */
function renderFiles({ fresh, event }) {
  const buttons = fresh
    .slice(0, NAMED_FILES)
    .map((file) =>
      el(
        "button",
        { type: "button", class: "button small", "data-file": file.path },
        icon(iconOf(file)),
        el("span", { class: "clipped" }, fileName(file.path)),
      ),
    );
  const others = fresh.length - buttons.length;
  const words = event.problem || (fresh.length ? "Saved" : "Files were removed.");
  return el(
    "li",
    { class: "entry delivered row" },
    el("span", { class: "hint" }, words),
    ...buttons,
    others > 0 && el("span", { class: "hint" }, `and ${others} more`),
  );
}

const RESTARTED = "The agent began afresh here, from an account of the session so far.";

/** @param {StepEntry["event"]} event */
const isRestart = (event) => event.kind === "step" && event.restarted;

/** @param {StepEntry} entry */
export const isSilent = ({ event, message, reasoning, calls }) =>
  !isRestart(event) && !message && !reasoning && calls.length > 0 && !calls.some(isListed);

/** @param {StepEntry} entry */
function renderStep(entry) {
  const { step, message, reasoning, calls } = entry;
  const element = el(
    "li",
    { class: "entry step" },
    el("span", { class: "step-number" }, el("span", { class: "unseen" }, "Step "), String(step)),
    el(
      "div",
      { class: "step-body" },
      isRestart(entry.event) && el("p", { class: "hint" }, RESTARTED),
      reasoning && el("p", { class: "reasoning words", dir: "auto" }, folded(reasoning, 140)),
      message && el("p", { class: "words", dir: "auto" }, folded(message, 400)),
      ...calls.filter(isListed).flatMap(renderWithParts),
      calls.length === 0 && el("p", { class: "hint" }, "No action"),
    ),
  );
  element.hidden = isSilent(entry);
  return element;
}

/** @param {CallState} call */
function renderWithParts(call) {
  const { action, finished, parts = [] } = call;
  if (!isSnippet(action)) return withParts([call]).map(renderCall);
  const rows = parts.map(renderCall);
  const earlier = rows.length > LATEST_PARTS + 2 ? rows.splice(0, rows.length - LATEST_PARTS) : [];
  const summary = el("summary", {}, counted(earlier.length, "earlier action"));
  // An action's own row has told why it stopped the snippet.
  const told = parts.at(-1)?.finished?.status === "refused" || finished?.text === "OK";
  const said = finished && !told ? finished.text : "";
  const [, tone] = standingOf(call);
  return [
    renderCall(call),
    el(
      "div",
      { class: "snippet", "data-tone": finished?.status === "ok" ? "quiet" : tone },
      el("code", { class: "snippet-source" }, folded(describe(action).literal ?? "", 240)),
      earlier.length > 0 && el("details", {}, summary, ...earlier),
      ...rows,
      said && el("p", { class: "snippet-result words" }, folded(said, 300)),
    ),
  ];
}

/** @param {CallState} call */
function renderCall(call) {
  const { finished } = call;
  const [label, tone] = standingOf(call);
  const fine = finished?.status === "ok";
  const note = finished && !fine && !isSnippet(call.action) ? noteOn(finished) : "";
  const guard = guardLine(call);
  return el(
    "div",
    { class: "call", "data-tone": tone },
    ...callWords(call),
    el(
      "span",
      { class: "call-status" },
      fine && icon("check"),
      el("span", { class: fine ? "unseen" : "" }, label),
    ),
    guard && el("span", { class: "call-note call-guard words" }, icon("shield"), guard),
    note && el("span", { class: "call-note words" }, folded(note, 200)),
  );
}

/**
 * @param {CallState} call
 * @returns {[string, Tone]}
 */
function standingOf({ screened, answered, started, finished }) {
  if (screened?.verdict === "block") return ["Blocked", "bad"];
  if (finished) return STATUSES[finished.status];
  if (screened?.verdict === "ask" && !answered) return ["Needs approval", "you"];
  return [started ? "Running…" : "Next", "agent"];
}

/** @param {CallState} call */
function guardLine({ screened, answered }) {
  if (!screened || screened.verdict === "block") return "";
  if (screened.verdict === "allow") return `Allowed ${targetLine(screened.target)}`;
  return `${screened.reasons.join(" ")}${answered?.approved ? " The rater approved it." : ""}`;
}

/**
 * What the agent was told of an action, less what its status already says.
 * @param {ActionFinished} finished
 */
function noteOn({ status, text, typed }) {
  const rest = status === "cut_short" ? sentence(text.replace(/^Cut short\.?\s*/, "")) : text;
  if (typed === null || (status === "cut_short" && rest)) return rest;
  return `${rest} ${counted(typed, "character")} typed.`.trim();
}
