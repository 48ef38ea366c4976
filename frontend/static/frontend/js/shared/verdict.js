/** The check's verdict, or why there is none. */

import { byId, el, folded, icon, notice, sectionHead, setText, whenChanged } from "./dom.js";
import { OUTCOMES, byteSize, endReason, fileName, latestOutcome } from "./formatting.js";
import { renderRow } from "./imported-session.js";
import { renderMilestones } from "./milestones.js";
import { isSaved, sessionUrl } from "./page.js";
import { offerView, openView } from "./tabs.js";

/** @type {Record<string, string>} */
const BLAME = {
  infrastructure: "The fault lies with the infrastructure, not the agent.",
  provider: "The fault lies with the model’s provider, not the agent.",
  task: "The fault lies with the task, not the agent.",
  rater: "This does not count against the agent.",
  agent: "The agent itself caused this.",
  unknown: "It is not known whose fault this is.",
};

const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @typedef {Pick<Status, "check" | "end" | "progress" | "rechecks" | "imported" | "meaning">} Verdict */

const draw = whenChanged((/** @type {Verdict} */ verdict) => {
  const { check, end, progress, rechecks, imported, meaning } = verdict;
  const isOutdated = rechecks.some(({ counts }) => counts);
  const isBroken = end?.outcome === "error" || end?.blame === "agent";
  const parts = [
    meaning && renderMeaning(meaning),
    rechecks.length && renderRechecks(rechecks),
    isBroken && end && el("section", {}, ...renderError(end, isOutdated)),
    check && renderCheck(check, isOutdated),
    imported?.source === "table" && renderRow(imported),
    progress && renderMilestones(progress),
    check?.files.length && renderFetched(check),
  ];
  byId("verdict").replaceChildren(...parts.flatMap((part) => part || []));
});

/**
 * @param {Status} status
 * @param {{open: boolean}} options Whether to bring it to the front when it first appears.
 */
export function showVerdict({ check, end, progress, rechecks, imported, meaning }, { open }) {
  const isEmpty = end?.outcome === "cancelled" && !progress && !imported;
  if (!end?.outcome || (isEmpty && !meaning)) return;
  draw({ check, end, progress, rechecks, imported, meaning });
  const { words, tone } = latestOutcome(end.outcome, meaning);
  setText(byId("verdict-badge"), words);
  byId("verdict-badge").dataset.tone = tone;
  if (!byId("verdict-tab").hidden) return;
  offerView("verdict", true);
  if (open && !isEmpty) openView("verdict");
}

/** @param {TrialStanding} meaning */
function renderMeaning({ counts, why, tone, flags, instead }) {
  const link = instead && !isSaved && el("a", { href: `${sessionUrl()}../${instead}/` }, "Open it");
  return el(
    "section",
    { id: "meaning" },
    notice(tone, el("strong", {}, `${counts}.`), ` ${why}. `, link),
    ...flags.map((flag) => notice("warning", el("strong", {}, "Flagged."), ` ${flag}.`)),
  );
}

/**
 * @param {SessionEnded} end
 * @param {boolean} isOutdated
 */
function renderError({ end_reason, cause, blame }, isOutdated) {
  const score = blame === "agent" ? "Its score is 0." : "There is no score.";
  const title = blame === "agent" ? "What broke" : endReason(end_reason);
  return [
    sectionHead(title),
    warning(cause || "No cause was recorded.", 600),
    !isOutdated && el("p", { class: "muted" }, `${score} ${BLAME[blame ?? "unknown"] ?? ""}`),
  ];
}

/**
 * @param {CheckFinished} check
 * @param {boolean} isOutdated
 */
function renderCheck(check, isOutdated) {
  const title = isOutdated ? "The first check" : "The check";
  const head = sectionHead(title, badge(check.score), summary(check));
  return el("section", {}, head, ...renderItems(check));
}

/** @param {CheckFinished} check */
function summary({ score, conjunction, items, checker }) {
  const met = items.filter((item) => (item.score ?? 0) >= 1).length;
  const rule =
    items.length < 2 ? "" : conjunction === "and" ? "; all are needed" : "; one is enough";
  const facts = [
    score !== null && `Score ${Number(score.toFixed(3))}`,
    items.length && `${met} of ${items.length} met${rule}`,
    checker !== "built-in" && `by the pack’s ${checker}`,
  ];
  return el("span", { class: "muted" }, facts.filter(Boolean).join(" · "));
}

/** @param {CheckFinished} check */
function renderItems({ items, warnings }) {
  const headings = ["Result", "What was checked", "Expected", "Actual"];
  const table = el(
    "table",
    { class: "checks" },
    el("thead", {}, el("tr", {}, ...headings.map((text) => el("th", { scope: "col" }, text)))),
    el("tbody", {}, ...items.map(renderItem)),
  );
  return [...warnings.map((text) => warning(text)), items.length > 0 && table];
}

/** @param {string} text */
const warning = (text, longest = 300) =>
  el("p", { class: "notice words", "data-tone": "warning" }, folded(text, longest));

/** @param {CheckFinished} check */
function renderFetched({ seq, files }) {
  const rows = files.map(({ path, size, sha256 }, index) => {
    const href = sessionUrl(`fetched/${seq}/${index}/`);
    const kept =
      size !== null && (sha256 ? byteSize(size) : `${byteSize(size)}, too large to keep`);
    return el(
      "li",
      {},
      icon(sha256 ? "download" : "cross"),
      sha256
        ? el("a", { class: "words", href, download: fileName(path) }, path)
        : el("span", { class: "words" }, path),
      el("span", { class: "hint" }, kept || "There was no such file"),
    );
  });
  const heading = sectionHead("Files that the check fetched");
  return el("section", {}, heading, el("ul", { class: "rows" }, ...rows));
}

/** @param {Recheck[]} rechecks */
function renderRechecks(rechecks) {
  const rows = rechecks.map(({ at, pack, counts, check }) =>
    el(
      "details",
      { class: "recheck", ...(counts && { open: "" }) },
      el(
        "summary",
        {},
        badge(check.score),
        ` ${when.format(new Date(at))}, with ${pack} `,
        summary(check),
      ),
      check.error && warning(check.error),
      ...renderItems(check),
    ),
  );
  const note = el("span", { class: "muted" }, "Results use the latest check");
  return el("section", { id: "rechecks" }, sectionHead("Checked again", note), ...rows);
}

/** @param {number | null} score */
function badge(score) {
  const outcome = score === null ? "error" : score >= 1 ? "passed" : "failed";
  const { tone, icon: picture, words } = OUTCOMES[outcome];
  return el("span", { class: "badge", "data-tone": tone }, icon(picture), words);
}

/** @param {import("./dom.js").Child[]} parts */
const valueLine = (...parts) => el("p", { class: "value words" }, ...parts);

/** @param {CheckItem} item */
function renderItem({ metric, subject, expected, actual, score, error, log }) {
  const checked = [valueLine(folded(subject, 400)), el("p", { class: "hint" }, metric)];
  const found = error
    ? [el("p", { class: "words" }, `Could not be evaluated: ${error}`)]
    : renderValue(actual);
  const details = log && el("details", {}, el("summary", {}, "The checker’s log"), valueLine(log));
  const cells = [[badge(score)], checked, renderValue(expected), [...found, details]];
  return el("tr", {}, ...cells.map((parts) => el("td", {}, ...parts)));
}

/** @param {unknown} value */
function renderValue(value) {
  if (value === null || value === "") {
    return [el("p", { class: "muted" }, value === null ? "Nothing" : "Empty text")];
  }
  /** @type {(text: string, label?: string) => HTMLElement} */
  const line = (text, label) =>
    valueLine(label && el("span", { class: "muted" }, `${label}: `), folded(text, 160));
  if (typeof value === "string") return [line(value)];
  if (typeof value !== "object" || Array.isArray(value)) return [line(JSON.stringify(value))];
  const fields = Object.entries(value);
  if (fields.length === 0) return [line("{}")];
  /** @type {(each: unknown) => string} */
  const listed = (each) =>
    Array.isArray(each) && each.length
      ? each.map((part) => JSON.stringify(part)).join(", ")
      : JSON.stringify(each);
  return fields.map(([name, each]) => line(listed(each), name));
}
