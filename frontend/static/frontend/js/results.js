/** Copies a table or a statement. Without a clipboard, one is downloaded and the other selected. */

const SAID_MS = 2500;

for (const link of document.querySelectorAll("a[data-copy]")) {
  link.addEventListener("click", async (event) => {
    const status = link.parentElement?.querySelector("[role=status]");
    if (!(link instanceof HTMLAnchorElement && status && navigator.clipboard)) return;
    event.preventDefault();
    try {
      const response = await fetch(link.href, { redirect: "error" });
      if (!response.ok) throw new Error(response.statusText);
      await navigator.clipboard.writeText(await response.text());
    } catch {
      return location.assign(link.href);
    }
    status.textContent = `Copied as ${link.textContent}`;
    setTimeout(() => (status.textContent = "Copy as"), SAID_MS);
  });
}

for (const button of document.querySelectorAll("button[data-copy-text]")) {
  button.addEventListener("click", async () => {
    const status = button.parentElement?.querySelector("[role=status]");
    const statement = document.getElementById(button.getAttribute("data-copy-text") ?? "");
    if (!(status && statement)) return;
    try {
      await navigator.clipboard.writeText(statement.innerText);
      status.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(statement);
      status.textContent = "Selected, for you to copy";
    }
    setTimeout(() => (status.textContent = ""), SAID_MS);
  });
}
