/** A rater takes over from the script or a simulated user. */

import { find } from "../shared/dom.js";
import { postRequest } from "../shared/page.js";
import { showRefusal } from "./notices.js";

const form = find("seat", HTMLFormElement);

/** @param {Status} status */
export function showReplaceUser({ may_seat_rater }) {
  form.hidden = !may_seat_rater;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const response = await postRequest("seat/", { body: new FormData(form) });
  const answer = await response?.json().catch(() => null);
  showRefusal(response?.ok ? "" : String(answer?.error ?? "The server did not answer. Try again."));
});
