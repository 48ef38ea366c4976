/** The Next button's form. */

import { find } from "../shared/dom.js";
import { renewToken } from "../shared/page.js";

const form = find("next-form", HTMLFormElement);

export const pressNext = () => form.requestSubmit();

form.addEventListener("submit", () => renewToken(form));
