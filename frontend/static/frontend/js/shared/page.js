/** What the server told this page about its session. */

import { byId, el } from "./dom.js";

const { url = "", signIn = "", scope = "", csrfCookie = "" } = byId("main").dataset;

/** Names this person and session, for drafts. */
export const draftScope = scope;

/**
 * A saved replay carries what the server would send: a `data:` address for each path.
 * @type {{paths: Record<string, number>, addresses: string[]} | null}
 */
const saved = JSON.parse(document.getElementById("saved")?.textContent ?? "null");

export const isSaved = saved !== null;

/** @param {string} path */
export const sessionUrl = (path = "") =>
  saved ? (saved.addresses[saved.paths[path] ?? -1] ?? "data:,") : url + path;

/** Read at each use, since signing in from another tab changes it. */
export function csrfToken() {
  const cookie = document.cookie.split("; ").find((each) => each.startsWith(`${csrfCookie}=`));
  return cookie?.slice(csrfCookie.length + 1) ?? "";
}

/** Replaces the token that a form was given with the present one. @param {HTMLFormElement} form */
export function renewToken(form) {
  const field = form.elements.namedItem("csrfmiddlewaretoken");
  if (field instanceof HTMLInputElement) field.value = csrfToken() || field.value;
}

export function signInLink() {
  const next = encodeURIComponent(location.pathname + location.search);
  return el("a", { href: `${signIn}?next=${next}` }, "Sign in again");
}

/**
 * A request for something of this session's. Null if the server cannot be reached.
 * @param {string} path
 * @param {RequestInit} options
 */
export function request(path, options = {}) {
  return fetch(sessionUrl(path), { redirect: "manual", ...options }).catch(() => null);
}

/** @type {(path: string, options?: RequestInit) => Promise<Response | null>} */
export const postRequest = (path, options) =>
  request(path, { method: "POST", headers: { "X-CSRFToken": csrfToken() }, ...options });

/** @param {Response | null} response */
export const isSignedOut = (response) => response?.type === "opaqueredirect";
