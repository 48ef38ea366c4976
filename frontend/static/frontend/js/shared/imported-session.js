/** What pages say of a session that another harness ran. */

import { el, folded, sectionHead } from "./dom.js";
import { number } from "./formatting.js";

export const NO_SCREENS = "This session is a row of a results table, which has no screens.";

/** @type {[keyof NonNullable<Imported["totals"]>, string][]} */
const TOTALS = [
  ["steps", "Steps"],
  ["actions", "Actions"],
  ["seconds", "Seconds"],
  ["tokens", "Tokens"],
  ["cost", "Cost, in US dollars"],
];

/** @param {Imported} imported */
export function importedLines({ source, name, warnings = [] }) {
  const place = name || (source === "table" ? "a table" : "another harness");
  return [`Imported from ${place}`, ...warnings].join("\n");
}

/** @param {Imported} imported A table's row. */
export function renderRow({ name = "", totals, details = {} }) {
  const measured = TOTALS.flatMap(([key, words]) => {
    const value = totals?.[key];
    return typeof value === "number" ? [[words, number(value)]] : [];
  });
  const cells = [...measured, ...Object.entries(details)].map(([heading, value = ""]) =>
    el("div", {}, el("dt", {}, heading), el("dd", { class: "words" }, folded(value, 200))),
  );
  return el(
    "section",
    {},
    sectionHead("From the table", el("span", { class: "muted words" }, name)),
    el("p", { class: "muted" }, NO_SCREENS),
    cells.length > 0 && el("dl", { class: "cells" }, ...cells),
  );
}
