/** The design's one form, and the questions that the page asks the server about it. */

import { find } from "../shared/dom.js";

const PAUSE_MS = 200;

export const form = find("design", HTMLFormElement);

/** Every field's values, by its name. */
export function values() {
  const data = new FormData(form);
  data.delete("csrfmiddlewaretoken");
  return Object.fromEntries([...data.keys()].map((name) => [name, data.getAll(name).map(String)]));
}

/**
 * Throws an error whose message can be shown.
 * @param {"tasks" | "count"} what
 * @param {Record<string, string[]>} fields
 */
export async function ask(what, fields) {
  const body = new URLSearchParams();
  body.set("csrfmiddlewaretoken", String(new FormData(form).get("csrfmiddlewaretoken")));
  for (const [name, list] of Object.entries(fields))
    for (const value of list) body.append(name, value);
  const address = form.dataset[what] ?? "";
  const response = await fetch(address, { method: "POST", body, redirect: "manual" }).catch(() => {
    throw new Error("The server cannot be reached. What you have typed is kept.");
  });
  if (response.ok) return response;
  if (response.status === 404) throw new Error("This study has been deleted.");
  if (response.status >= 500) throw new Error("The server failed to answer.");
  throw new Error("Sign in again in another tab, and reload. What you have typed is kept.");
}

/**
 * Gives a function to call after every change. Once the typing pauses, `answer` runs if the
 * question is a new one. Only one runs at a time, so a slow answer never replaces a later one.
 * @template T
 * @param {() => T} question
 * @param {(asked: T) => Promise<void>} answer
 * @param {(cause: string) => void} fail
 * @param {HTMLElement} region Marked as busy meanwhile.
 */
export function keepAnswered(question, answer, fail, region) {
  let answered = "";
  let timer = 0;
  let isRunning = false;
  const isDue = () => JSON.stringify(question()) !== answered;

  async function run() {
    if (isRunning) return;
    isRunning = true;
    try {
      while (isDue()) {
        const asked = question();
        await answer(asked);
        answered = JSON.stringify(asked);
      }
    } catch (error) {
      answered = "";
      fail(error instanceof Error ? error.message : String(error));
    }
    isRunning = false;
    region.ariaBusy = "false";
  }

  return () => {
    if (!isDue()) return;
    region.ariaBusy = "true";
    clearTimeout(timer);
    timer = setTimeout(run, answered ? PAUSE_MS : 0);
  };
}
