// A menu is a <details>, which by itself closes on neither Escape nor a click elsewhere.
{
  /** @returns {HTMLDetailsElement | null} */
  const openMenu = () => document.querySelector("details.menu[open]");
  for (const kind of ["click", "focusin"])
    document.addEventListener(kind, ({ target }) => {
      const menu = openMenu();
      if (menu && target instanceof Node && !menu.contains(target)) menu.open = false;
    });
  document.addEventListener("keydown", ({ key }) => {
    const menu = openMenu();
    if (key !== "Escape" || !menu) return;
    menu.open = false;
    menu.querySelector("summary")?.focus();
  });
}
