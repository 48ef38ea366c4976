/** Going to the next or the previous session of the list that the replay was opened from. */

import { byId, find, setText } from "../shared/dom.js";
import { number } from "../shared/formatting.js";
import { listenForKeys } from "../shared/key-chords.js";
import { request } from "../shared/page.js";

/**
 * @typedef {object} Place
 * @property {number | null} position Null once the session no longer matches.
 * @property {number} count
 * @property {string | null} previous
 * @property {string | null} next
 * @property {string} list The page of the list that holds it.
 * @property {string} [error]
 */

const TAKES_LETTERS = "select, input:not([type=range], [type=radio], [type=checkbox])";

export async function offerListSteps() {
  const list = new URLSearchParams(location.search).get("list");
  if (!list || !document.getElementById("list-steps")) return;
  const asking = ask(list);
  // A key that is pressed before the answer has come still counts.
  const go = (/** @type {"previous" | "next"} */ way) => (/** @type {Event} */ event) => {
    if (event.target instanceof Element && event.target.matches(TAKES_LETTERS)) return false;
    return asking.then((place) => place?.[way] && location.assign(place[way]));
  };
  listenForKeys({ n: go("next"), N: go("next"), p: go("previous"), P: go("previous") });
  show(await asking);
}

/** @type {(list: string) => Promise<Place | null>} */
async function ask(list) {
  const response = await request(`neighbours/?${new URLSearchParams({ list })}`);
  return (await response?.json().catch(() => null)) ?? null;
}

/** @param {Place | null} place */
function show(place) {
  const label = byId("list-place");
  if (!place || place.error) return setText(label, place?.error ?? "The list could not be loaded.");
  const { position, count } = place;
  setText(label, position ? `${number(position)} of ${number(count)}` : "No longer in the list");
  label.setAttribute("href", place.list);
  for (const way of /** @type {const} */ (["previous", "next"])) {
    const link = find(`list-${way}`, HTMLAnchorElement);
    if (!place[way]) continue;
    link.href = place[way];
    link.ariaDisabled = null;
  }
}
