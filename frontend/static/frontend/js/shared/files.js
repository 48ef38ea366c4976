/** The files that the agent made or changed: a list, and the chosen one to see or play. */

import { byId, el, icon, setText, whenChanged } from "./dom.js";
import { byteSize, counted, fileName } from "./formatting.js";
import { sessionUrl } from "./page.js";
import { iconOf, preview } from "./preview.js";
import { offerView, openView } from "./tabs.js";

/** @import {FilesEntry} from "./conversation-log.js" */

/** The path that the person chose. It stays chosen when the agent delivers again. */
let wanted = "";
/** @type {FilesEntry | undefined} */
let listed;
/** @type {string | undefined} */
let previewed;

const draw = whenChanged((/** @type {number | undefined} */ seq) => {
  const { files = [], left_out = 0, problem = "" } = listed?.event ?? {};
  offerView("files", seq !== undefined);
  setText(byId("file-count"), String(files.length));
  setText(byId("files-heading"), `Made or changed by step ${listed?.step}`);
  const more = left_out ? `${counted(left_out, "older file")} not kept.` : "";
  setText(byId("files-note"), problem || more || (files.length ? "" : "None is left."));
  byId("file-list").replaceChildren(...files.map(renderFile));
  choose();
});

/** @param {FilesEntry | undefined} entry */
export function showFiles(entry) {
  listed = entry;
  draw(entry?.event.seq);
}

/**
 * Opens the files' tab at one of them.
 * @param {string} path
 */
function openFile(path) {
  wanted = path;
  openView("files");
  choose();
}

/** @param {Deliverable} file */
function renderFile(file) {
  const state = file.stored ? (file.new ? "new" : "changed") : "not kept";
  const button = el(
    "button",
    { type: "button", title: `~/${file.path}`, "data-file": file.path },
    icon(iconOf(file)),
    el("strong", {}, fileName(file.path)),
    el("span", { class: "hint" }, ` ${byteSize(file.size)} · ${state}`),
  );
  return el("li", {}, button);
}

function choose() {
  const files = listed?.event.files ?? [];
  const viewable = files.findIndex((file) => iconOf(file) !== "file");
  const asked = files.findIndex(({ path }) => path === wanted);
  const index = asked >= 0 ? asked : Math.max(0, viewable);
  for (const [place, button] of byId("file-list").querySelectorAll("button").entries()) {
    button.ariaCurrent = String(place === index);
  }
  const file = files[index];
  // Nothing is fetched until someone looks, and what is playing goes on if it has not changed.
  const key = JSON.stringify(file ?? null);
  if (key === previewed || byId("files-view").hidden) return;
  previewed = key;
  if (!file) return byId("preview").replaceChildren();
  const url = sessionUrl(`files/${listed?.event.seq}/${index}/`);
  const download = el("a", { class: "button small", href: url, download: fileName(file.path) });
  download.append(icon("download"), "Download file");
  byId("preview").replaceChildren(
    el(
      "div",
      { class: "preview-head row" },
      el("h2", { class: "spacer" }, `~/${file.path}`),
      file.stored && download,
    ),
    preview(file, url),
  );
}

byId("files-view").addEventListener("opened", choose);
// On the document, so that a replay has first moved to the entry that was clicked.
document.addEventListener("click", ({ target }) => {
  const path =
    target instanceof Element && target.closest("[data-file]")?.getAttribute("data-file");
  if (path) openFile(path);
});
