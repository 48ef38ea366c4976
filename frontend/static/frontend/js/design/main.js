/** The page on which a study is designed. Without it, the form shows every step at once. */

import { updateCount } from "./count.js";
import { form } from "./form.js";
import { changes, keepTyped } from "./kept.js";
import { showSteps } from "./steps.js";
import { listTasks } from "./task-list.js";

/** A pilot, a copy and the file would all lack what is not saved. */
function offerReuse() {
  const [saved, unsaved] = ["saved", "unsaved"].map((id) => document.getElementById(id));
  if (!saved || !unsaved || document.getElementById("faults")) return;
  saved.hidden = Object.keys(changes()).length > 0;
  unsaved.hidden = !saved.hidden;
}

keepTyped();
showSteps();
listTasks();
for (const update of [updateCount, offerReuse]) {
  form.addEventListener("input", update);
  // The rubric's buttons change its field with no input.
  form.addEventListener("click", update);
  update();
}
