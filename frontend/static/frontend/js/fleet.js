/** Keeps a page about running work fresh. Only the parts that changed are replaced. */

import { byId } from "./shared/dom.js";

const REFRESH_MS = 1000 * Number(byId("stale").dataset.every ?? 3);
const PATIENCE_MS = 10_000;

/** @param {Element} part @param {Element} fresh */
async function replace(part, fresh) {
  if (fresh.isEqualNode(part)) return;
  document.adoptNode(fresh);
  // Or each new thumbnail would blink.
  await Promise.allSettled([...fresh.querySelectorAll("img")].map((image) => image.decode()));
  const focused = part.querySelector("a:focus")?.getAttribute("href");
  part.replaceWith(fresh);
  [...fresh.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
}

async function refresh() {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch(location.href, { redirect: "manual", signal });
  if (!response.ok) throw new Error(`The server answered ${response.status}`);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const fresh of page.querySelectorAll("[data-refreshed]"))
    await replace(byId(fresh.id), fresh);
}

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  if (document.hidden) continue;
  byId("stale").hidden = await refresh().then(
    () => true,
    () => false,
  );
}
