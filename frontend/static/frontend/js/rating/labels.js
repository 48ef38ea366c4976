/** Labels on the conversation's entries. One entry at a time has its buttons out. */

import { isSilent } from "../shared/conversation-entries.js";
import { Conversation } from "../shared/conversation-list.js";
import { byId, el, icon, whenChanged } from "../shared/dom.js";
import { chordOf } from "../shared/key-chords.js";
import { askToCorrect } from "../shared/rewind.js";
import { draft } from "./draft.js";

/** @import {Entry} from "../shared/conversation-log.js" */
/** @typedef {{seq: number, on: "step" | "question" | "guidance", name: string}} Target */

/** @type {Record<Target["on"], Record<string, string>>} */
const WORDS = JSON.parse(byId("rating").dataset.labels ?? "{}");
/** @type {Record<string, Tone>} */
const TONES = { right: "good", needed: "good", followed: "good", redundant: "warning" };

/** @type {Entry[]} */
let entries = [];
/** @type {(index: number) => void} */
let reveal = () => {};
/** @type {Entry | undefined} */
let selected;
/**
 * `waitsAt` is the step after which the agent waits for this rater, or 0.
 * @type {Pick<Status, "may_label" | "may_correct" | "labels" | "first_mistake"> & {waitsAt: number}}
 */
let standing = {
  may_label: false,
  may_correct: false,
  labels: {},
  first_mistake: null,
  waitsAt: 0,
};
/** @type {WeakMap<Element, Entry>} */
const entryOf = new WeakMap();

/**
 * @param {Entry | undefined} entry
 * @returns {Target | undefined}
 */
function targetOf(entry) {
  if (!entry) return undefined;
  const { event, step } = entry;
  const { seq } = event;
  if (entry.type === "step" && !isSilent(entry)) return { seq, on: "step", name: `step ${step}` };
  if (event.kind === "question")
    return { seq, on: "question", name: `the question of step ${step}` };
  if (entry.type === "user" && ["interruption", "feedback"].includes(entry.said.purpose)) {
    return { seq, on: "guidance", name: `the ${entry.said.purpose} after step ${step}` };
  }
  if (event.kind !== "turn_ended") return undefined;
  // A step that only says that it is done appears as those words.
  const own = entries.findLast((each) => each.type === "step" && each.step === step);
  const silent = own?.type === "step" && isSilent(own);
  return silent ? { seq: own.event.seq, on: "step", name: `step ${step}` } : undefined;
}

/**
 * The step that this entry offers to correct: the chosen one, or else the one just taken.
 * @param {Entry | undefined} entry
 */
function correctable(entry) {
  if (!standing.may_correct || !entry || !showsAStep(entry)) return undefined;
  if (selected ? entry !== selected : entry !== latestShown()) return undefined;
  const own = entries.findLast((each) => each.type === "step" && each.step === entry.step);
  return own?.type === "step" ? own : undefined;
}

/** @param {Entry} entry */
const showsAStep = (entry) => ["step", "question"].includes(targetOf(entry)?.on ?? "");

const latestShown = () =>
  entries.findLast((each) => each.step === standing.waitsAt && showsAStep(each));

const correctionButton = () =>
  el(
    "button",
    { type: "button", class: "button small correct", "aria-keyshortcuts": "W" },
    icon("pointer"),
    "This step was wrong, let me show you",
    el("kbd", { "aria-hidden": "true" }, "W"),
  );

const given = () => (standing.may_label ? draft.content : standing);

/**
 * A second press takes a label off.
 * @param {Target} target
 * @param {string} label
 */
function toggle({ seq }, label) {
  draft.edit((content) => {
    const { labels } = content;
    if (label === "mistake") {
      content.first_mistake = content.first_mistake === seq ? null : seq;
      if (content.first_mistake && (labels[seq] ?? "right") === "right") labels[seq] = "wrong";
    } else if (labels[seq] === label) delete labels[seq];
    else labels[seq] = label;
    if (content.first_mistake === seq && labels[seq] === "right") content.first_mistake = null;
  });
}

/** @param {Target} target */
function buttons(target) {
  const { labels, first_mistake: mistake } = given();
  /** @type {(label: string, words: string, key: string, pressed: boolean) => HTMLElement} */
  const button = (label, words, key, pressed) =>
    el(
      "button",
      {
        type: "button",
        "data-label": label,
        "data-tone": TONES[label] ?? "bad",
        "aria-pressed": String(pressed),
        "aria-keyshortcuts": key,
      },
      el("kbd", { "aria-hidden": "true" }, key),
      words,
    );
  const choices = Object.entries(WORDS[target.on]).map(([label, words], index) =>
    button(label, words, String(index + 1), labels[target.seq] === label),
  );
  return el(
    "div",
    {
      class: "labels label-buttons",
      role: "group",
      tabindex: -1,
      "aria-label": `Label ${target.name}`,
    },
    ...choices,
    target.on === "step" && button("mistake", "First mistake", "M", mistake === target.seq),
  );
}

/** @param {Target} target */
function badges({ seq, on }) {
  const { labels, first_mistake: mistake } = given();
  const label = labels[seq];
  if (!label && mistake !== seq) return null;
  return el(
    "div",
    { class: "labels" },
    label && el("span", { class: "badge", "data-tone": TONES[label] ?? "bad" }, WORDS[on][label]),
    mistake === seq &&
      el("span", { class: "badge", "data-tone": "bad" }, icon("flag"), "First mistake"),
  );
}

/**
 * @param {Element} element
 * @param {Entry} entry
 */
function decorate(element, entry) {
  entryOf.set(element, entry);
  const target = targetOf(entry);
  const old = element.querySelector(".labels");
  const focused = old?.querySelector(":focus")?.getAttribute("data-label");
  const heldFocus = old?.matches(":focus");
  const open = standing.may_label && entry === selected;
  const fresh = target && (open ? buttons(target) : badges(target));
  const takesClick = standing.may_label ? target : standing.may_correct && showsAStep(entry);
  element.classList.toggle("takes-label", Boolean(takesClick));
  old?.remove();
  const offered = element.querySelector(".correct");
  if (!correctable(entry)) offered?.remove();
  else if (!offered) element.append(correctionButton());
  if (!fresh) return;
  element.insertBefore(fresh, element.querySelector(".correct"));
  const again = heldFocus ? fresh : fresh.querySelector(`[data-label="${focused}"]`);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

/** @param {(entry: Entry) => boolean} wanted */
function redraw(wanted = () => true) {
  for (const element of byId("entries").children) {
    const entry = entryOf.get(element);
    if (entry && wanted(entry)) decorate(element, entry);
  }
}

/** @param {Entry | undefined} entry */
export function selectEntry(entry) {
  const before = selected;
  selected = entry;
  const changed = [before, entry, latestShown()];
  if (before !== entry) redraw((each) => changed.includes(each));
}

/** @param {1 | -1} direction */
function selectNext(direction) {
  const start = direction > 0 ? -1 : entries.length;
  let index = (selected ? entries.indexOf(selected) : start) + direction;
  while (entries[index] && !targetOf(entries[index])) index += direction;
  if (!entries[index]) return;
  reveal(index);
  selectEntry(entries[index]);
  // Not on a button, where the Space that plays the replay would set a label.
  const group = byId("entries").querySelector(".label-buttons, .correct");
  if (group instanceof HTMLElement) group.focus();
  group?.closest(".entry")?.scrollIntoView({ block: "nearest" });
}

/**
 * @param {Entry[]} all May grow.
 * @param {(index: number) => void} show Brings an entry into the page.
 */
export function offerLabels(all, show) {
  entries = all;
  reveal = show;
}

const showStanding = whenChanged((/** @type {typeof standing} */ now) => {
  standing = now;
  redraw();
});

/** @param {Status} status */
export function showLabels({ may_label, may_correct, labels, first_mistake, ...status }) {
  const waits = status.drives && status.hold && !(status.driving || status.correction);
  const waitsAt = waits ? status.steps : 0;
  showStanding({ may_label, may_correct, labels, first_mistake, waitsAt });
}

function correct() {
  const step = correctable(selected ?? latestShown());
  if (step) askToCorrect(step);
}

Conversation.decorate = decorate;
draft.addEventListener("content", () => redraw());

byId("entries").addEventListener("click", ({ target }) => {
  if (!(target instanceof Element) || target.closest(".unfold")) return;
  if (target.closest(".correct")) return correct();
  const label = target.closest("[data-label]")?.getAttribute("data-label");
  const labelled = targetOf(selected);
  if (label && labelled) return toggle(labelled, label);
  const element = target.closest(".takes-label");
  if (!element || !getSelection()?.isCollapsed) return;
  selectEntry(entryOf.get(element));
  element.scrollIntoView({ block: "nearest" });
});

document.addEventListener("keydown", (event) => {
  if (!(standing.may_label || standing.may_correct) || event.defaultPrevented) return;
  if (document.querySelector("dialog[open]")) return;
  const chord = chordOf(event).replace("Alt+", "").toUpperCase();
  const target = targetOf(selected);
  const inField = event.target instanceof Element && event.target.matches("select");
  if (inField && !event.altKey) return;
  if (chord === "J" || chord === "K") selectNext(chord === "J" ? 1 : -1);
  else if (event.altKey || event.repeat) return;
  else if (chord === "W") correct();
  else if (!target || !standing.may_label) return;
  else if (chord === "M" && target.on === "step") toggle(target, "mistake");
  else {
    const label = /^\d$/.test(chord) && Object.keys(WORDS[target.on])[Number(chord) - 1];
    if (!label) return;
    toggle(target, label);
  }
  event.preventDefault();
});
