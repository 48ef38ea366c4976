/** The rating in the making. Each edit is kept in this browser at once, and sent to the server. */

import { byId } from "../shared/dom.js";
import { draftScope, isSignedOut, postRequest } from "../shared/page.js";
import { load, save } from "../shared/storage.js";

/**
 * @typedef {object} Content
 * @property {Record<string, string | number>} answers
 * @property {Record<string, string>} labels By the event's `seq`.
 * @property {number | null} first_mistake
 * @property {number} revision
 * @property {number} seconds
 *
 * @typedef {"untouched" | "saving" | "saved" | "unreachable" | "signed-out" | "refused"} Standing
 */

const KEY = `rating:${draftScope}`;
const TYPING_MS = 400;
const RETRY_MS = 4000;
/** Sending the time also tells the server that the claim is attended. */
const SECONDS_BETWEEN_REPORTS = 20;
/** @type {Content} */
const EMPTY = { answers: {}, labels: {}, first_mistake: null, revision: 0, seconds: 0 };

/** @returns {Content | null} */
const stored = () => load(KEY, null);

/**
 * @param {Response | null} response
 * @returns {Promise<[Standing, string]>}
 */
async function standingAfter(response) {
  const error = (await response?.json().catch(() => null))?.error;
  if (error) return ["refused", String(error)];
  if (response?.status === 404) return ["refused", "This session is no longer yours to rate."];
  // Signing in again changes the token that guards a request.
  return [isSignedOut(response) || response?.status === 403 ? "signed-out" : "unreachable", ""];
}

/** Tells of `content` when it changes, and of `standing`. */
class Draft extends EventTarget {
  content = structuredClone(EMPTY);
  /** @type {Standing} */
  standing = "untouched";
  refusal = "";
  #timer = 0;
  #open = false;
  #fromServer;

  constructor() {
    super();
    this.#fromServer = JSON.parse(byId("rating").dataset.draft ?? "null");
    this.#adopt(stored());
    this.#adopt(this.#fromServer);
    // Another tab, or another computer, may have gone on with it.
    addEventListener("storage", () => this.#adopt(stored()));
    addEventListener("focus", () => this.#open && this.content.revision && this.#send());
    addEventListener("online", () => this.standing === "unreachable" && this.#send());
  }

  /** The viewer has a rating to make. */
  open() {
    if (this.#open) return;
    this.#open = true;
    if (this.content.revision > (this.#fromServer?.revision ?? 0)) void this.#send();
    else if (this.content.revision) this.#stand("saved");
  }

  /** Their rating is in. */
  discard() {
    this.#open = false;
    clearTimeout(this.#timer);
    save(KEY, null);
  }

  /** @param {(content: Content) => void} change */
  edit(change) {
    change(this.content);
    this.content.revision = Math.max(Date.now(), this.content.revision + 1);
    save(KEY, this.content);
    if (["untouched", "saved"].includes(this.standing)) this.#stand("saving");
    this.#sendIn(TYPING_MS);
    this.dispatchEvent(new Event("content"));
  }

  addSecond() {
    if (!this.#open) return;
    const seconds = (this.content.seconds += 1);
    save(KEY, { ...(stored() ?? this.content), seconds });
    if (Math.round(seconds) % SECONDS_BETWEEN_REPORTS === 0) void this.#send();
  }

  /** Whether the server took it as the rating. If not, `standing` says why. */
  async submit() {
    const response = await this.#post("rate/");
    if (response?.ok) this.discard();
    else this.#stand(...(await standingAfter(response)));
    return Boolean(response?.ok);
  }

  /** @param {Content | null} other */
  #adopt(other) {
    if (!other) return;
    const seconds = Math.max(this.content.seconds, other.seconds);
    const newer = other.revision > this.content.revision;
    this.content = { ...(newer ? other : this.content), seconds };
    if (newer) this.dispatchEvent(new Event("content"));
  }

  /** @param {number} milliseconds */
  #sendIn(milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#send(), milliseconds);
  }

  async #send() {
    const { revision } = this.content;
    const response = await this.#post(`draft/?revision=${revision}`);
    const answer = response?.ok ? await response.json().catch(() => null) : null;
    const [standing, refusal] = await standingAfter(response);
    if (!this.#open) return;
    if (!answer) {
      if (standing !== "refused") this.#sendIn(RETRY_MS);
      return this.#stand(standing, refusal);
    }
    this.#adopt(answer.draft);
    if (answer.draft && answer.draft.revision < this.content.revision) return;
    // The server's copy has the task's secrets taken out.
    save(KEY, answer.draft);
    this.#stand(this.content.revision ? "saved" : "untouched");
  }

  /** @param {string} path */
  #post(path) {
    const { answers, labels, first_mistake: mistake, seconds } = this.content;
    const fields = { ...answers, labels: JSON.stringify(labels), first_mistake: mistake, seconds };
    return postRequest(path, {
      body: new URLSearchParams(Object.entries(fields).map(([k, v]) => [k, String(v ?? "")])),
      signal: AbortSignal.timeout(30_000),
    });
  }

  /** @param {Standing} standing */
  #stand(standing, refusal = "") {
    this.standing = standing;
    this.refusal = refusal;
    this.dispatchEvent(new Event("standing"));
  }
}

export const draft = new Draft();
