/** Shows times in the reader's zone, tidies the filters' address, and keeps a live list fresh. */

const REFRESH_MS = 4000;
const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {HTMLElement} rows */
function localise(rows) {
  for (const time of rows.querySelectorAll("time")) {
    time.textContent = format.format(new Date(time.dateTime));
  }
}

async function refresh() {
  const rows = document.getElementById("rows");
  if (document.hidden || !rows?.hasAttribute("data-live")) return;
  const response = await fetch(location.href, { redirect: "manual" }).catch(() => null);
  if (!response?.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById("rows");
  if (!fresh) return;
  localise(fresh);
  if (fresh.isEqualNode(rows)) return;
  const focused = rows.querySelector("a:focus")?.getAttribute("href");
  rows.replaceWith(fresh);
  [...fresh.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
}

/** @param {HTMLFormElement} form */
function bindFilters(form) {
  form.addEventListener("formdata", ({ formData }) => {
    const given = [...formData].filter(([, value]) => value !== "");
    for (const name of new Set(formData.keys())) formData.delete(name);
    for (const [name, value] of given) formData.append(name, value);
  });
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element && event.target.matches("input, select");
    if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    form.querySelector("input")?.select();
  });
}

const filters = document.getElementById("filters");
if (filters instanceof HTMLFormElement) bindFilters(filters);
localise(document.body);
setInterval(refresh, REFRESH_MS);
