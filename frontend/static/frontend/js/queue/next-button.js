/** The Next button's form. */

import { find } from "../shared/dom.js";
import { csrfToken } from "../shared/page.js";

const form = find("next-form", HTMLFormElement);

export const pressNext = () => form.requestSubmit();

form.addEventListener("submit", () => {
  // Signing in from another tab changes the token that the page was given.
  const field = form.elements.namedItem("csrfmiddlewaretoken");
  if (field instanceof HTMLInputElement) field.value = csrfToken() || field.value;
});
