/** The chime and the notification for a session that needs its rater. Their tabs share one. */

import { chime } from "../shared/chime.js";
import { load, save } from "../shared/storage.js";

/** @import {Item} from "./polling.js" */

const REMEMBERED = 50;
const WATCHED_FOR_MS = 5000;
/** @type {string[]} */
let announced = [];
let first = true;

/**
 * @param {Item[]} items
 * @param {string} [own] The address of this page's console, whose banner has its own chime.
 */
export function announce(items, own) {
  if (own && document.hasFocus()) save("watching", { url: own, at: Date.now() });
  const watching = load("watching", { url: "", at: 0 });
  announced = load("announced", announced);
  for (const item of items) {
    const call = `${item.url}#${item.call}`;
    if (!item.call || announced.includes(call)) continue;
    announced = [...announced, call].slice(-REMEMBERED);
    save("announced", announced);
    const watched = watching.url === item.url && Date.now() - watching.at < WATCHED_FOR_MS;
    // What is there when a page opens is in plain sight.
    if (watched || (first && document.hasFocus())) continue;
    if (item.url !== own) chime();
    notify(item);
  }
  first = false;
}

/** @param {Item} item */
function notify({ standing, title, quote, url }) {
  if (!("Notification" in window) || Notification.permission !== "granted") return;
  const notification = new Notification(standing, { body: quote || title, tag: url });
  notification.addEventListener("click", () => {
    window.focus();
    if (location.pathname !== url) location.assign(url);
  });
}
