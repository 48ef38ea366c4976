/** Asking the server what the rater has in hand, which also tells it that they are there. */

import { isSignedOut, postRequest, signInLink } from "../shared/page.js";

const PATIENCE_MS = 15_000;

/**
 * @typedef {object} Item
 * @property {string} url
 * @property {string} title
 * @property {string} study
 * @property {number | null} steps
 * @property {string} standing
 * @property {boolean} needs_you
 * @property {string} call Names the present wait, if it is worth a sound.
 * @property {string} quote
 * @property {number | null} seconds_left
 * @property {string | null} screen
 *
 * @typedef {object} InHand
 * @property {Item[]} items Most urgent first.
 * @property {{ready: boolean, lines: string[]}} [outlook]
 * @property {"held" | "lapsed" | "none"} [claim] On this page's work.
 */

/**
 * @param {string} path
 * @param {Record<string, string>} fields
 */
export function post(path, fields = {}) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  return postRequest(path, { body: new URLSearchParams(fields), signal });
}

/** @param {Response | null} response One that failed. */
export function trouble(response) {
  return isSignedOut(response) || response?.status === 403
    ? ["Your sign-in has expired. ", signInLink()]
    : ["Deskcraft cannot be reached. This page keeps trying."];
}

/**
 * @param {() => Promise<Response | null>} ask
 * @param {(state: InHand) => void} show
 * @param {(words: (string | Node)[]) => void} warn
 */
export function poll(ask, show, warn) {
  let busy = false;
  async function refresh() {
    if (busy) return;
    busy = true;
    const response = await ask();
    const state = response?.ok ? await response.json().catch(() => null) : null;
    busy = false;
    if (state) show(state);
    else warn(trouble(response));
  }
  new Worker(new URL("./poll-timer.js", import.meta.url)).addEventListener("message", refresh);
  addEventListener("focus", refresh);
  void refresh();
}
