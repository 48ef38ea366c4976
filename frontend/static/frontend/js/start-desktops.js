/** The start page's choice of desktop: only those that can run the task, and what each has. */

import { byId, find } from "./shared/dom.js";

const select = find("desktop", HTMLSelectElement);
const options = [...select.options];
const both = new Intl.ListFormat("en");
const either = new Intl.ListFormat("en", { type: "disjunction" });
const CAPABILITIES = ["sudo", "network", "checkpoints"];

/** The person's own choice comes back once a task allows it again. */
let wanted = select.value;
let hasChosen = false;
select.addEventListener("change", () => {
  wanted = select.value;
  hasChosen = true;
});

/** @param {string | undefined} list */
const words = (list) => (list ?? "").split(" ").filter(Boolean);

/**
 * The option that says what the task would get from this one.
 * @param {HTMLOptionElement} option
 * @param {string | undefined} image The task's.
 */
function resolve(option, image) {
  if (!image || !option.hasAttribute("data-follows-task")) return option;
  return options.find(({ value }) => value === `${option.value}:${image}`);
}

/** @param {HTMLOptionElement} option */
function describe({ dataset }) {
  const has = words(dataset.has);
  const lacks = CAPABILITIES.filter((each) => !has.includes(each));
  const parts = [
    dataset.detail,
    has.length && `Has ${both.format(has)}`,
    lacks.length && `No ${either.format(lacks)}`,
  ];
  return `${parts.filter(Boolean).join(". ")}.`;
}

/**
 * @param {HTMLOptionElement} option
 * @param {HTMLElement} task
 */
function cannotRun(option, { dataset: { image, unfit } }) {
  const actual = resolve(option, image);
  return actual?.dataset.has === undefined || words(unfit).includes(actual.value);
}

/** @param {HTMLElement} task */
export function needsAnotherDesktop(task) {
  const chosen = select.selectedOptions[0];
  return Boolean(chosen && cannotRun(chosen, task));
}

/** @param {HTMLElement} task */
export function offerDesktops(task) {
  const { image } = task.dataset;
  for (const option of options) option.disabled = cannotRun(option, task);
  const able = options.filter(({ disabled }) => !disabled);
  const best = hasChosen || wanted !== "sandbox" ? [wanted] : [`sandbox:${image}`, wanted];
  const chosen = best.flatMap((each) => able.filter(({ value }) => value === each))[0] ?? able[0];
  if (chosen) chosen.selected = true;
  const actual = chosen && resolve(chosen, image);
  const about = byId("desktop-about");
  if (!actual) {
    about.dataset.tone = "bad";
    about.textContent = "No desktop on offer has what this task needs.";
  } else if (image && !actual.value.endsWith(`:${image}`)) {
    about.dataset.tone = "warning";
    about.textContent = `${describe(actual)} It may lack the programs of the task’s image, ${image}.`;
  } else {
    delete about.dataset.tone;
    about.textContent = describe(actual);
  }
}
