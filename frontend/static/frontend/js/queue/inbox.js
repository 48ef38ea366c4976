/** The inbox: keeps its cards, its title and what Next would bring up to date. */

import { toggleMute } from "../shared/chime.js";
import { byId, el, icon, setText, whenChanged } from "../shared/dom.js";
import { listenForKeys } from "../shared/key-chords.js";
import { showCards } from "./inbox-cards.js";
import { pressNext } from "./next-button.js";
import { announce } from "./notifications.js";
import { poll, post } from "./polling.js";

/** @import {InHand} from "./polling.js" */

const pageTitle = document.title;

const showOutlook = whenChanged((/** @type {NonNullable<InHand["outlook"]>} */ outlook) => {
  setText(byId("outlook-title"), outlook.ready ? "Work is waiting" : "Nothing to claim just now");
  byId("outlook").replaceChildren(...outlook.lines.map((line) => el("li", {}, line)));
  byId("outlook-icon").replaceChildren(icon(outlook.ready ? "play" : "clock"));
  byId("next-form").toggleAttribute("data-ready", outlook.ready);
  byId("next-work").classList.toggle("primary", outlook.ready);
  if (outlook.ready && seen)
    document.querySelectorAll("[data-passing]").forEach((it) => it.remove());
});
let seen = false;

/** @param {InHand} state */
function show({ items, outlook }) {
  const waiting = items.filter((item) => item.needs_you);
  const need = `${waiting.length} need${waiting.length === 1 ? "s" : ""} you`;
  const held = `${items.length} in hand. ${waiting.length ? need : "None needs you just now"}.`;
  document.title = waiting.length ? `● ${need} · ${pageTitle}` : pageTitle;
  setText(byId("summary"), items.length ? held : "You have nothing in hand.");
  byId("connection").hidden = true;
  showCards(items);
  if (outlook) showOutlook(outlook);
  announce(items);
  seen = true;
}

/** @param {(string | Node)[]} words */
function warn(words) {
  if (byId("connection").hidden) byId("connection").replaceChildren(...words);
  byId("connection").hidden = false;
}

function showPermission() {
  const permission = "Notification" in window ? Notification.permission : "denied";
  const notes = {
    default: "",
    granted: "Notifications are on",
    denied: "This browser blocks notifications here",
  };
  byId("notify").hidden = permission !== "default";
  setText(byId("notifications-note"), notes[permission]);
}

/** @param {number} index */
const openCard = (index) => byId("cards").children[index]?.querySelector("a")?.click();

show(JSON.parse(byId("main").dataset.state ?? ""));
// Matching work to a rater is the costly part, and is of no use to a tab that nobody sees.
poll(() => post("state/", document.hidden ? {} : { outlook: "" }), show, warn);
showPermission();
byId("notify").addEventListener("click", () =>
  Notification.requestPermission().then(showPermission),
);
listenForKeys({
  n: (event) => event.repeat || pressNext(),
  "Alt+C": (event) => event.repeat || pressNext(),
  "Alt+M": toggleMute,
  ...Object.fromEntries([..."123456789"].map((key, index) => [key, () => openCard(index)])),
});
