/** The only way in which pages are built: strings become text nodes, never markup. */

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 */
export function find(id, type) {
  const element = document.getElementById(id);
  if (element instanceof type) return /** @type {T} */ (element);
  throw new Error(`The page has no ${type.name} #${id}`);
}

/** @param {string} id */
export const byId = (id) => find(id, HTMLElement);

/**
 * @template {Element} T
 * @param {T} element
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} name */
export function icon(name) {
  return svg("svg", { class: "icon", "aria-hidden": "true" }, svg("use", { href: `#i-${name}` }));
}

/** @type {(tone: Tone, ...children: Child[]) => HTMLElement} */
export const notice = (tone, ...children) =>
  el("p", { class: "notice", "data-tone": tone }, ...children);

/** @type {(title: string, ...beside: Child[]) => HTMLElement} */
export const sectionHead = (title, ...beside) =>
  el("div", { class: "verdict-head row" }, el("h2", {}, title), ...beside);

/**
 * Writing the same text again would make a screen reader say it again.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Runs `draw` only for a new value, so that selections and scrolling survive an update.
 * @template T
 * @param {(value: T) => void} draw
 * @returns {(value: T) => void}
 */
export function whenChanged(draw) {
  /** @type {string | undefined} */
  let drawn;
  return (value) => {
    const key = JSON.stringify(value);
    if (key === drawn) return;
    drawn = key;
    draw(value);
  };
}

/**
 * Long text, cut short behind a button.
 * @param {string} text
 * @param {number} longest
 */
export function folded(text, longest) {
  if (text.length <= longest * 1.25) return el("span", {}, text);
  const start = `${text
    .slice(0, longest)
    .replace(/[\uD800-\uDBFF]$/, "")
    .trimEnd()}… `;
  const shown = el("span", {}, start);
  const button = el(
    "button",
    { type: "button", class: "unfold", "aria-expanded": "false" },
    "more",
  );
  button.addEventListener("click", () => {
    const open = button.ariaExpanded === "false";
    button.ariaExpanded = String(open);
    button.textContent = open ? "less" : "more";
    shown.textContent = open ? `${text} ` : start;
  });
  return el("span", {}, shown, button);
}
