/** Once the scope is changed, the cost below it is another scope's, and must not be agreed to. */

import { byId } from "./shared/dom.js";

byId("scope").addEventListener("input", () => {
  document.querySelector("[aria-labelledby=cost]")?.remove();
  byId("scope").querySelector("button")?.classList.add("primary");
});
