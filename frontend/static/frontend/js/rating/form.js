/** The rating form, and the rating once it is in. */

import { byId, find, setText, whenChanged } from "../shared/dom.js";
import { draftScope, signInLink } from "../shared/page.js";
import { chordOf } from "../shared/key-chords.js";
import { load, save } from "../shared/storage.js";
import { draft } from "./draft.js";
import { showLabels } from "./labels.js";
import { runClock } from "./time-spent.js";

const form = find("rating", HTMLFormElement);
const fold = byId("fold-rating");
const submit = find("submit-rating", HTMLButtonElement);
const questions = [...byId("rating-questions").children].filter(
  (each) => each instanceof HTMLElement,
);
/** Below this, the brief gives way to the form, so that the conversation keeps some room. */
const TALL_PIXELS = 900;
const JUST_RATED = `just-rated:${draftScope}`;
const STANDINGS = {
  untouched: "",
  saving: "Saving…",
  saved: "Draft saved",
  unreachable: "Kept in this browser",
  "signed-out": "Kept in this browser",
  refused: "Kept in this browser",
};

/**
 * An agent that never began leaves nothing to rate, unless a verdict waits on the rating.
 * @param {Status} status
 */
export const asksForRating = ({ may_rate, steps, end }) => may_rate && (steps > 0 || !end?.outcome);

/** @param {HTMLElement} question */
const choicesOf = (question) => [...question.querySelectorAll("input")];

/** @param {HTMLElement | undefined} question */
function focusOn(question) {
  const control = question?.querySelector(":checked") ?? question?.querySelector("input, textarea");
  (control instanceof HTMLElement ? control : submit).focus();
}

function showDraft() {
  for (const question of questions) {
    const value = String(draft.content.answers[question.dataset.question ?? ""] ?? "");
    for (const choice of choicesOf(question)) choice.checked = choice.value === value;
    const box = question.querySelector("textarea");
    if (box && box.value !== value) box.value = value;
  }
}

function keepAnswers() {
  draft.edit(({ answers }) => {
    for (const question of questions) {
      const given =
        question.querySelector("textarea") ?? choicesOf(question).find((c) => c.checked);
      answers[question.dataset.question ?? ""] = given?.value ?? "";
    }
  });
}

const showStanding = whenChanged((/** @type {[typeof draft.standing, string]} */ [now, why]) => {
  setText(byId("draft-standing"), STANDINGS[now]);
  /** @type {Record<string, (string | Node)[]>} */
  const problems = {
    "signed-out": ["Your sign-in has expired. Your answers are kept. ", signInLink()],
    unreachable: ["The server cannot be reached. Your answers are kept: submit once it is back."],
    refused: [why],
  };
  byId("rating-error").hidden = !problems[now];
  byId("rating-error").replaceChildren(...(problems[now] ?? []));
});

const showAnswers = whenChanged((/** @type {Status["rating"]} */ rating) => {
  byId("rated").hidden = !rating;
  if (!rating) return;
  draft.discard();
  for (const [index, cell] of byId("rated").querySelectorAll("dd").entries()) {
    const value = String(rating[cell.dataset.answer ?? ""] ?? "");
    const choice = choicesOf(questions[index] ?? cell).find((each) => each.value === value);
    cell.textContent = choice?.parentElement?.textContent ?? value;
    cell.parentElement?.toggleAttribute("hidden", value === "");
  }
});

/** @param {boolean} open */
export function unfoldRating(open) {
  if (form.hidden) return;
  fold.ariaExpanded = String(open);
  setText(byId("fold-words"), open ? "Hide" : "Show");
  byId("rating-body").hidden = !open;
  if (open && innerHeight < TALL_PIXELS) find("brief", HTMLDetailsElement).open = false;
}

/**
 * @param {Status} status
 * @param {{folded?: boolean}} options Whether the form waits to be opened.
 */
export function showRating(status, { folded = false } = {}) {
  const asked = asksForRating(status);
  const appears = form.hidden && asked;
  const goes = !form.hidden && !asked;
  form.hidden = !asked;
  if (status.may_label) draft.open();
  runClock(asked);
  showLabels(status);
  showAnswers(status.rating);
  if (appears) unfoldRating(!folded);
  if (appears && !folded) byId("rating-heading").focus();
  // The replay loads again once its rating is in.
  if (goes || (status.rating && load(JUST_RATED, false))) {
    save(JUST_RATED, null);
    (document.getElementById("after-rating") ?? byId("rated")).focus();
  }
}

/** For a page with no socket. The rating may uncover the verdict, and events that were withheld. */
export function reloadOnceRated() {
  form.addEventListener("rated", () => {
    save(JUST_RATED, true);
    location.reload();
  });
}

fold.addEventListener("click", () => unfoldRating(fold.ariaExpanded !== "true"));
form.addEventListener("input", keepAnswers);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (submit.ariaDisabled) return;
  // A button that is really disabled loses the keyboard.
  submit.ariaDisabled = "true";
  // After a success, the next status takes the form away.
  if (await draft.submit()) form.dispatchEvent(new Event("rated"));
  else submit.ariaDisabled = null;
});

form.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    unfoldRating(true);
    return form.requestSubmit();
  }
  const chord = chordOf(event);
  if (/^(Alt\+.*|[?jk])$/i.test(chord) || byId("rating-body").hidden) return;
  // Arrows and digits are the form's here, and not the player's or the labels'.
  event.stopPropagation();
  const index = Math.max(
    0,
    questions.findIndex((each) => target instanceof Node && each.contains(target)),
  );
  const question = questions[index];
  if (!question || target === submit) return;
  const choices = choicesOf(question);
  const choice = /^[1-9]$/.test(chord) ? choices[Number(chord) - 1] : undefined;
  if (choice) choice.checked = true;
  else if (chord === "Backspace" && !choices[0]?.required) {
    for (const each of choices) each.checked = false;
  } else return;
  event.preventDefault();
  keepAnswers();
  if (choice) focusOn(questions[index + 1]);
});

document.addEventListener("keydown", (event) => {
  if (form.hidden || chordOf(event) !== "Alt+G" || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  const leaves = !byId("rating-body").hidden && form.contains(document.activeElement);
  unfoldRating(!leaves);
  if (leaves) return byId("conversation").focus();
  const open = questions.find((each) => !draft.content.answers[each.dataset.question ?? ""]);
  focusOn(open ?? questions[0]);
});

draft.addEventListener("content", showDraft);
draft.addEventListener("standing", () => showStanding([draft.standing, draft.refusal]));
showDraft();
