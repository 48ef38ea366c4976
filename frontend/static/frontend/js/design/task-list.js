/** The list from which tasks are ticked. The server searches it, and sends a few at a time. */

import { byId, el, find, setText } from "../shared/dom.js";
import { ask, form, keepAnswered, values } from "./form.js";
import { knowKeys, tick, ticked } from "./ticked-tasks.js";

/**
 * @typedef {{name: string, names: string[], instruction: string, traits: string, status: string}} Row
 * @typedef {{matching: number, found: number, rows: Row[], keys: string[], unmatched: string[],
 *   offered: Record<string, Record<string, number>>}} Answer
 */

const search = find("task-search", HTMLInputElement);
const onlyTicked = find("only-ticked", HTMLInputElement);
const [list, more, said] = [byId("task-rows"), byId("more-tasks"), byId("tasks-said")];

/** @type {Map<HTMLInputElement, Row>} */
const boxes = new Map();
/** @type {Answer | null} */
let latest = null;
/** Of the keys that were typed. Ticking one in the list changes nothing that the server says. */
let keysEdition = 0;

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function question() {
  const filters = Object.entries(values()).filter(([name]) => /^task_(?!keys)/.test(name));
  const only = onlyTicked.checked ? ["on"] : [];
  return { ...Object.fromEntries(filters), search: [search.value], only_ticked: only };
}

/** @param {Record<string, string[]>} fields */
const request = async (fields) =>
  (await ask("tasks", { task_keys: values().task_keys ?? [], ...fields })).json();

/** @param {Row} row */
function drawRow(row) {
  const box = el("input", { type: "checkbox", tabindex: boxes.size ? -1 : 0 });
  boxes.set(box, row);
  const status = row.status !== "ready" && el("span", { class: "badge" }, row.status);
  const head = el("span", { class: "task-head" }, el("strong", {}, row.name), " ", status);
  head.append(el("span", { class: "hint" }, ` ${row.traits} `));
  return el("li", {}, el("label", {}, box, head, el("span", { class: "said" }, row.instruction)));
}

/** A filter shows only the values that the chosen packs have. @param {Answer["offered"]} offered */
function drawFilters(offered) {
  for (const [name, counts] of Object.entries(offered)) {
    const field = byId(`field-${name}`);
    for (const box of field.querySelectorAll("input")) {
      const chip = box.closest("div");
      if (chip) chip.hidden = !box.checked && !counts[box.value];
    }
    const tells = Object.keys(counts).length > 1;
    field.hidden = !tells && !field.querySelector(":checked, .fault, :focus");
  }
}

function drawTicks() {
  if (!latest) return;
  const keys = ticked();
  for (const [box, row] of boxes) box.checked = row.names.some((name) => keys.has(name));
  const lost = latest.unmatched.filter((key) => keys.has(key));
  byId("unmatched").hidden = !lost.length;
  const words = `The packs and filters leave out ${counted(lost.length, "ticked task")}.`;
  setText(byId("unmatched-said"), words);
  setText(said, inWords(latest, keys.size - lost.length, keys.size > 0));
}

/** @type {(answer: Answer, count: number, isNarrowed: boolean) => string} */
function inWords({ matching, found }, count, isNarrowed) {
  if (!values().task_packs) return "Tick a pack to see its tasks.";
  if (!matching) return "No task matches all the filters.";
  const tasks = counted(matching, "task");
  const shown = found === matching ? "" : `Found ${counted(found, "task")}. `;
  if (isNarrowed)
    return `${shown}The study has the ${count.toLocaleString("en")} ticked, of ${tasks}.`;
  return `${shown}The study has all ${tasks}. Tick some to have only those.`;
}

/** @param {Answer} answer */
function append(answer) {
  list.append(...answer.rows.map(drawRow));
  more.hidden = boxes.size >= answer.found;
  drawTicks();
}

/** @param {Record<string, string[]>} fields */
async function draw(fields) {
  /** @type {Answer} */
  const answer = await request(fields);
  const focused = [...boxes].find(([box]) => box === document.activeElement)?.[1].name;
  latest = answer;
  knowKeys(answer.keys);
  boxes.clear();
  list.replaceChildren();
  byId("task-box").hidden = !answer.found;
  byId("task-box").scrollTop = 0;
  drawFilters(answer.offered);
  append(answer);
  [...boxes].find(([, row]) => row.name === focused)?.[0].focus();
}

/** @param {unknown} cause */
const fail = (cause) => setText(said, cause instanceof Error ? cause.message : String(cause));

const refresh = keepAnswered(
  () => ({ ...question(), edition: [String(keysEdition)] }),
  draw,
  fail,
  byId("picker"),
);

async function showMore() {
  const [before, start] = [latest, boxes.size];
  const answer = await request({ ...question(), start: [String(start)] });
  if (latest !== before || boxes.size !== start) return;
  append(answer);
  [...boxes.keys()][start]?.focus();
}

/** The list is one stop for Tab, however long it is. @param {KeyboardEvent} event */
function move(event) {
  const all = [...boxes.keys()];
  const at = all.findIndex((box) => box === event.target);
  const to = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: all.length - 1 }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  if (to === all.length && !more.hidden) showMore().catch(fail);
  all[to]?.focus();
}

function clearFilters() {
  for (const name of Object.keys(latest?.offered ?? {}))
    for (const box of byId(`field-${name}`).querySelectorAll("input")) box.checked = false;
  byId("field-task_interactive").querySelector("input")?.click();
  form.dispatchEvent(new Event("input"));
  search.focus();
}

function suggestPractice() {
  const field = find("id_practice_task", HTMLInputElement);
  const suggest = keepAnswered(
    () => ({ task_packs: values().task_packs ?? [], search: [field.value] }),
    async (fields) => {
      /** @type {Answer} */
      const { rows } = await request(fields);
      const ready = rows.filter((row) => row.status === "ready");
      const options = ready.map((row) => new Option(row.instruction, row.names[1]));
      byId("practice-tasks").replaceChildren(...options);
    },
    fail,
    byId("practice-tasks"),
  );
  for (const type of ["focus", "input"]) field.addEventListener(type, suggest);
}

export function listTasks() {
  form.addEventListener("input", (event) => {
    if (event.isTrusted && event.target === byId("id_task_keys")) keysEdition += 1;
    const row = boxes.get(/** @type {HTMLInputElement} */ (event.target));
    const isOn = event.target instanceof HTMLInputElement && event.target.checked;
    if (row) tick(isOn ? { add: [row.name] } : { remove: row.names });
    drawTicks();
    refresh();
  });
  byId("picker").addEventListener("keydown", (event) => {
    // Or it would save the form.
    if (event.key === "Enter" && event.target instanceof HTMLInputElement) event.preventDefault();
  });
  list.addEventListener("keydown", move);
  list.addEventListener("focusin", (event) => {
    for (const box of boxes.keys()) box.tabIndex = box === event.target ? 0 : -1;
  });
  more.addEventListener("click", () => showMore().catch(fail));
  byId("tick-all").addEventListener("click", () =>
    request({ ...question(), all: ["on"] }).then(({ names }) => tick({ add: names }), fail),
  );
  byId("untick-all").addEventListener("click", () => tick({ remove: ticked() }));
  byId("untick-unmatched").addEventListener("click", () => {
    tick({ remove: latest?.unmatched ?? [] });
    search.focus();
  });
  byId("clear-filters").addEventListener("click", clearFilters);
  suggestPractice();
  refresh();
}
