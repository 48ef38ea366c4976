/** Filters the tasks, and offers only the agents and desktops that can do the chosen one. */

import { byId, find } from "./shared/dom.js";
import { needsAnotherDesktop, offerDesktops } from "./start-desktops.js";

const form = find("start", HTMLFormElement);
const filter = find("filter", HTMLInputElement);
const launch = find("launch", HTMLButtonElement);
const pack = find("pack", HTMLSelectElement);
const domain = find("domain", HTMLSelectElement);
const rows = [...form.querySelectorAll("[data-pack]")]
  .filter((row) => row instanceof HTMLElement)
  .map((row) => ({
    row,
    input: row.querySelector("input"),
    title: row.querySelector("strong")?.textContent ?? "",
    words: (row.textContent ?? "").toLowerCase(),
  }));
/** Those that can run. */
const tasks = rows.flatMap(({ input, ...rest }) => (input ? [{ input, ...rest }] : []));

/** @param {string} name */
const agent = (name) =>
  /** @type {HTMLInputElement} */ (form.querySelector(`[name=agent][value=${name}]`));

let wantsSolution = agent("solution").checked;

function showChoice() {
  const task = tasks.find(({ input, row }) => input.checked && !row.hidden);
  const solvable = task?.input.hasAttribute("data-solution") ?? true;
  agent("solution").disabled = !solvable;
  if (wantsSolution) agent(solvable ? "solution" : "noop").checked = true;
  byId("solution-hint").hidden = !solvable;
  byId("no-solution").hidden = solvable;
  document.getElementById("model")?.toggleAttribute("hidden", !agent("claude").checked);
  if (task) offerDesktops(task.input);
  for (const { row, input } of tasks) row.classList.toggle("unfit", needsAnotherDesktop(input));
  byId("chosen").textContent = task?.title ?? "";
}

function applyFilters() {
  const inPack = rows.filter(({ row }) => !pack.value || row.dataset.pack === pack.value);
  for (const option of [...domain.options].slice(1)) {
    const count = inPack.filter(({ row }) => row.dataset.domain === option.value).length;
    option.text = `${option.value} (${count})`;
    option.hidden = count === 0;
    if (option.hidden && option.selected) domain.value = "";
  }
  const wanted = filter.value.toLowerCase().split(/\s+/);
  const matching = new Set(
    inPack
      .filter(({ row }) => !domain.value || row.dataset.domain === domain.value)
      .filter(({ words }) => wanted.every((word) => words.includes(word))),
  );
  for (const each of rows) each.row.hidden = !matching.has(each);
  const shown = tasks.filter(({ row }) => !row.hidden);
  const some = shown.length === tasks.length ? "" : `${shown.length} of `;
  byId("task-count").textContent = `${some}${tasks.length} ready`;
  byId("no-match").hidden = shown.length > 0;
  const unable = matching.size - shown.length;
  byId("cannot-run").hidden = byId("to-cannot-run").hidden = unable === 0;
  byId("to-cannot-run").textContent = `${unable} cannot run`;
  // What starts is always a task that can be seen.
  if (shown[0] && !shown.some(({ input }) => input.checked)) shown[0].input.checked = true;
  launch.disabled = shown.length === 0;
  showChoice();
}

for (const control of [filter, pack, domain]) {
  control.addEventListener("input", () => {
    applyFilters();
    // The matches start at the top of the list.
    if (form.getBoundingClientRect().top < 0) form.scrollIntoView();
  });
}

filter.addEventListener("keydown", (event) => {
  if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  tasks.find(({ input }) => input.checked)?.input.focus();
});

form.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLInputElement && target.name === "agent") {
    wantsSolution = target.value === "solution";
  }
  showChoice();
});

// A double click must not start two desktops.
form.addEventListener("submit", () => (launch.disabled = true));
addEventListener("pageshow", applyFilters);
applyFilters();
tasks.find(({ input }) => input.checked)?.row.scrollIntoView({ block: "nearest" });
