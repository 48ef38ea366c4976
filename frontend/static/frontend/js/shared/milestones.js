/** Partial credit: which milestones the agent reached, and when. */

import { el, folded, icon, sectionHead } from "./dom.js";

const percent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3 });

/** @param {Progress} progress */
export function renderMilestones(progress) {
  const { milestones, completion_ratio, completion_per_action, completion_per_token } = progress;
  const reached = milestones.filter(({ step }) => step !== null).map(({ name }) => name);
  const facts = [
    `${reached.length} of ${milestones.length} reached`,
    completion_per_action && `${percent.format(completion_per_action)} per action`,
    completion_per_token && `${percent.format(completion_per_token * 1000)} per 1,000 tokens`,
  ];
  return el(
    "section",
    {},
    sectionHead(
      "Milestones",
      el("span", { class: "badge" }, `${percent.format(completion_ratio)} complete`),
      el("span", { class: "muted" }, facts.filter(Boolean).join(" · ")),
    ),
    el("ol", { class: "rows" }, ...milestones.map((each) => renderMilestone(each, reached))),
  );
}

/**
 * @param {Milestone} milestone
 * @param {string[]} reached
 */
function renderMilestone({ name, description, after, step, error }, reached) {
  const awaited = after.filter((each) => !reached.includes(each));
  const why = awaited.length ? `It comes after ${awaited.join(", ")}` : "";
  const missed = error ? `Could not be evaluated: ${error}` : why;
  return el(
    "li",
    {},
    step === null
      ? el("span", { class: "badge" }, "Not reached")
      : el("span", { class: "badge", "data-tone": "good" }, icon("check"), `Step ${step}`),
    el(
      "p",
      { class: "words spacer" },
      el("strong", {}, name),
      description && el("span", { class: "muted" }, ` ${description}`),
    ),
    step === null && missed && el("p", { class: "hint words" }, folded(missed, 200)),
  );
}
