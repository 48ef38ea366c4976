/** Reloads the page once no request for tags is under way. */

const POLL_MS = 2000;

async function isPending() {
  const response = await fetch(location.href, { redirect: "manual" });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return !response.ok || page.querySelector("[data-pending]") !== null;
}

do await new Promise((resolve) => setTimeout(resolve, POLL_MS));
while (await isPending().catch(() => true));
location.reload();
