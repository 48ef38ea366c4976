/** The banner, the time left to reply, and the tab's title. */

import { chime } from "../shared/chime.js";
import { byId, icon, setText, whenChanged } from "../shared/dom.js";
import { clock } from "../shared/formatting.js";

/** @import {BannerText} from "./banner-text.js" */

const URGENT_SECONDS = 60;
const pageTitle = document.title;
/** @type {number | null} */
let deadline = null;
/** @type {string | undefined} */
let announced;
let drives = false;
let awaitsApproval = false;

const draw = whenChanged((/** @type {BannerText} */ text) => {
  byId("banner").dataset.tone = text.tone;
  byId("banner-icon").replaceChildren(icon(text.icon));
  setText(byId("banner-title"), text.title);
  setText(byId("banner-detail"), text.detail);
  document.title = `${text.tone === "you" ? "● " : ""}${text.title.split(":")[0]} · ${pageTitle}`;
});

/**
 * @param {BannerText} text
 * @param {Status} [status] Left out when it is not known.
 */
export function showBanner(text, status) {
  draw(text);
  if (!status) return;
  const { hold } = status;
  // No one needs a sound for what they have just done themselves.
  const ownDoing = hold?.reason === "paused" || hold?.reason === "interrupted";
  // But a rewind may have taken long enough for them to look away.
  const call =
    text.tone === "you" && (status.correction || !ownDoing) ? String(hold?.seq ?? text.title) : "";
  if (call && announced !== undefined && call !== announced) chime();
  announced = call;
}

export function stopCountdown() {
  deadline = null;
  tick();
}

/** @param {Status} status Fresh from the server, whose clock is the one that counts. */
export function setCountdown(status) {
  const due =
    status.hold && status.user === "rater" ? Date.now() + status.hold.seconds_left * 1000 : null;
  // Rounding on the server would otherwise make the seconds stutter.
  if (due === null || deadline === null || Math.abs(due - deadline) > 1500) deadline = due;
  drives = status.drives;
  awaitsApproval = status.hold?.reason === "approval";
  tick();
}

function tick() {
  const countdown = byId("countdown");
  const seconds = deadline === null ? Infinity : (deadline - Date.now()) / 1000;
  const urgent = seconds <= URGENT_SECONDS;
  if (urgent && drives && !countdown.hidden && !countdown.hasAttribute("data-urgent")) chime();
  countdown.toggleAttribute("data-urgent", urgent);
  countdown.hidden = deadline === null;
  const then = awaitsApproval ? "the action is refused" : "the session ends as an error";
  countdown.title = `With no reply in this time, ${then}.`;
  if (deadline !== null) setText(countdown, `${clock(seconds)} left`);
}

setInterval(tick, 500);
