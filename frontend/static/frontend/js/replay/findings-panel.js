/** The replay's panel of flags, tags and scanners' findings. Only a researcher's page has it. */

import { byId, el, find, icon, setText } from "../shared/dom.js";
import { isSignedOut, postRequest, request, signInLink } from "../shared/page.js";
import { load, save } from "../shared/storage.js";

/**
 * @typedef {object} Finding
 * @property {number} id
 * @property {"flag" | "tag" | "scanner"} source
 * @property {string} title
 * @property {number | null} step
 * @property {number | null} last_step
 * @property {string} note
 * @property {string | null} author
 *
 * @typedef {object} Panel
 * @property {Finding[]} findings
 * @property {{name: string, description: string}[]} tags
 * @property {boolean} reviewed
 * @property {string[]} also_reviewed_by
 */

const PATH = "findings/";
const TONES = { flag: "quiet", tag: "you", scanner: "agent" };
const isOffered = document.getElementById("findings") !== null;
let current = 0;
let latestRequest = 0;
/** @type {(step: number) => void} */
let seekStep = () => {};

/** @param {(step: number) => void} seek */
export function onFindingChosen(seek) {
  seekStep = seek;
}

/** @param {number} step 0 before the first. */
export function showFindingsAt(step) {
  if (!isOffered) return;
  current = step;
  const button = find("tag-step", HTMLButtonElement);
  button.hidden = step === 0;
  button.value = step ? String(step) : "";
  setText(button, `Tag step ${step}`);
  for (const item of byId("finding-list").querySelectorAll("li")) {
    const { first, last } = item.dataset;
    item.classList.toggle("here", Number(first) <= step && step <= Number(last));
  }
}

/** @param {Finding} finding */
function itemFor({ id, source, title, step, last_step: last, note, author }) {
  const place = step ? (last ? `Steps ${step}–${last}` : `Step ${step}`) : "Session";
  const jump = step
    ? el("button", { type: "button", class: "button small" }, place)
    : el("span", { class: "hint" }, place);
  if (step) jump.addEventListener("click", () => seekStep(step));
  const by = { flag: "Flag", tag: `Tag by ${author}`, scanner: "Scanner · model-labelled" }[source];
  const item = el(
    "li",
    step ? { "data-first": step, "data-last": last ?? step } : {},
    jump,
    el(
      "p",
      { class: "words" },
      el("strong", { dir: "auto" }, title),
      " ",
      el("span", { class: "badge", "data-tone": TONES[source] }, by),
      note && el("span", { class: "remark", dir: "auto" }, note),
    ),
  );
  if (source === "tag") {
    const label = `Take off ${title}, ${place.toLowerCase()}`;
    const attributes = { type: "button", class: "button quiet small", "aria-label": label };
    const remove = el("button", { ...attributes, title: "Take this tag off" }, icon("cross"));
    remove.addEventListener("click", async () => {
      const done = await change({ do: "take_off", finding: String(id) }, `Took off ${title}.`);
      if (done) byId("tag-name").focus();
    });
    item.append(remove);
  }
  return item;
}

/** @param {Panel} panel */
function draw({ findings, tags, reviewed, also_reviewed_by: others }) {
  byId("finding-list").replaceChildren(...findings.map(itemFor));
  byId("finding-count").hidden = findings.length === 0;
  setText(byId("finding-count"), String(findings.length));
  const notes = [
    findings.length === 0 ? "No flag, tag or scanner has found anything." : "",
    others.length ? `Reviewed by ${others.join(", ")}.` : "",
  ].filter(Boolean);
  setText(byId("no-findings"), notes.join(" "));
  byId("no-findings").hidden = notes.length === 0;
  byId("known-tags").replaceChildren(
    ...tags.map(({ name, description }) => el("option", { value: name }, description)),
  );
  byId("reviewed").ariaPressed = String(reviewed);
  showFindingsAt(current);
}

/** @param {Promise<Response | null>} asked */
async function show(asked) {
  const number = (latestRequest += 1);
  const response = await asked;
  const answer = await response?.json().catch(() => null);
  const isDone = Boolean(response?.ok && answer);
  const error = byId("tag-error");
  error.hidden = isDone;
  if (isDone && number === latestRequest) draw(answer);
  else if (isSignedOut(response)) error.replaceChildren("Your sign-in has expired. ", signInLink());
  else if (!isDone) setText(error, answer?.error ?? "The server did not answer. Try again.");
  return isDone;
}

/**
 * @param {Record<string, string>} fields
 * @param {string} said Once it is stored.
 */
async function change(fields, said) {
  const isDone = await show(postRequest(PATH, { body: new URLSearchParams(fields) }));
  setText(byId("tag-status"), isDone ? said : "");
  return isDone;
}

if (isOffered) {
  // Whoever folds it away to read the conversation wants that in the next replay too.
  const panel = find("findings", HTMLDetailsElement);
  panel.open = !load("findings-folded", false);
  panel.addEventListener("toggle", () => save("findings-folded", !panel.open || null));
  const form = find("tag-form", HTMLFormElement);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const { submitter } = event;
    const step = submitter instanceof HTMLButtonElement ? submitter.value : "";
    const name = find("tag-name", HTMLInputElement).value;
    const note = find("tag-note", HTMLInputElement).value;
    const said = `Tagged ${step ? `step ${step}` : "the session"}.`;
    if (await change({ do: "put", name, note, step }, said)) form.reset();
  });
  byId("reviewed").addEventListener("click", () => {
    const reviewed = byId("reviewed").ariaPressed !== "true";
    const said = reviewed ? "Reviewed: no other tag applies." : "No longer marked as reviewed.";
    void change({ do: "review", reviewed: String(reviewed) }, said);
  });
  void show(request(PATH)).then((isDone) => isDone || (byId("no-findings").hidden = true));
}
