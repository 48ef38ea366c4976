/** The study's bar over a console, a replay or a comparison. */

import { byId, find, setText } from "../shared/dom.js";
import { clock } from "../shared/formatting.js";
import { listenForKeys, nameAltKeys } from "../shared/key-chords.js";
import { draftScope, sessionUrl } from "../shared/page.js";
import { isIdle } from "../shared/presence.js";
import { load, save } from "../shared/storage.js";
import { pressNext } from "./next-button.js";
import { announce } from "./notifications.js";
import { poll, post, trouble } from "./polling.js";

/** @import {InHand} from "./polling.js" */

const LAPSED =
  "Your claim ran out while you were away, and this work went back to the queue. Press Next.";
const isConsole = document.getElementById("banner") !== null;
const open = (/** @type {string} */ id) => find(id, HTMLDialogElement).showModal();

/** @param {(string | Node)[]} words None takes the notice away. */
function warn(words) {
  const notice = byId("work-notice");
  const text = words.map((each) => (each instanceof Node ? each.textContent : each)).join("");
  if (notice.textContent !== text) notice.replaceChildren(...words);
  notice.hidden = words.length === 0;
}

/** @param {InHand} state */
function show({ items, claim }) {
  const others = items.filter((item) => item.seconds_left !== null && item.url !== sessionUrl());
  const [soonest] = others;
  const link = find("elsewhere", HTMLAnchorElement);
  link.hidden = !soonest;
  if (soonest) {
    const who =
      others.length > 1 ? `${others.length} other sessions need` : "Another session needs";
    link.href = soonest.url;
    setText(byId("elsewhere-text"), `${who} you: ${soonest.standing.toLowerCase()}`);
  }
  setText(byId("elsewhere-left"), soonest ? `${clock(soonest.seconds_left ?? 0)} left` : "");
  for (const tool of document.querySelectorAll("[data-while-held]")) {
    tool.toggleAttribute("hidden", claim !== "held");
  }
  byId("next-work").classList.toggle("primary", claim !== "held");
  warn(claim === "lapsed" ? [LAPSED] : []);
  announce(items, isConsole ? sessionUrl() : undefined);
}

/** @param {HTMLFormElement} form */
function bindGivingBack(form) {
  form.querySelector("[data-close]")?.addEventListener("click", () => {
    form.closest("dialog")?.close();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const answers = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
    const response = await post("give-back/", Object.fromEntries(answers));
    const answer = await response?.json().catch(() => null);
    if (answer?.url) return location.assign(answer.url);
    const notice = form.querySelector(".notice");
    notice?.replaceChildren(...(answer?.error ? [answer.error] : notSent(response)));
    notice?.removeAttribute("hidden");
  });
}

/** @param {Response | null} response */
const notSent = (response) => (response ? trouble(response) : ["Not sent. Please try again."]);

/** @param {HTMLInputElement} box */
async function saveOffBrief(box) {
  const wanted = box.checked;
  const response = await post("off-brief/", { off_brief: String(wanted) });
  if (response?.ok) return;
  box.checked = !wanted;
  const answer = await response?.json().catch(() => null);
  warn(answer?.error ? [answer.error] : notSent(response));
}

/** Once for each rater and study, and again if the words change. */
function offerInstructions() {
  const dialog = find("instructions", HTMLDialogElement);
  const key = `instructions:${draftScope.split(":")[0]}:${dialog.dataset.firstTime}`;
  if (!dialog.dataset.firstTime || load(key, "") === dialog.textContent) return;
  save(key, dialog.textContent);
  dialog.showModal();
}

/** @param {string} id */
const press = (id) => () =>
  document.getElementById(id)?.closest("[hidden]") === null && byId(id).click();

const dialogs = {
  "show-instructions": "instructions",
  skip: "skip-dialog",
  report: "report-dialog",
};
for (const [button, dialog] of Object.entries(dialogs)) {
  document.getElementById(button)?.addEventListener("click", () => open(dialog));
}
for (const form of byId("work-bar").querySelectorAll("form")) {
  if (form.matches(".give-back")) bindGivingBack(form);
}
const offBrief = document.getElementById("off-brief");
if (offBrief instanceof HTMLInputElement) {
  offBrief.addEventListener("change", () => saveOffBrief(offBrief));
}
byId("keys").querySelector("dl")?.append(find("work-keys", HTMLTemplateElement).content);
nameAltKeys();
listenForKeys({
  "Alt+C": (event) => event.repeat || pressNext(),
  "Alt+W": press("elsewhere"),
  "Alt+I": press("show-instructions"),
  "Alt+S": press("skip"),
  "Alt+B": press("report"),
  "Alt+U": press("off-brief"),
});
offerInstructions();
// The console says for itself when the connection is lost.
poll(() => post("attend/", isIdle() ? { idle: "" } : {}), show, isConsole ? () => {} : warn);
