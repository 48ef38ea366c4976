/** One file, as well as the browser can show it. Its content never becomes part of the page. */

import { el, icon, notice } from "./dom.js";
import { byteSize } from "./formatting.js";

const SHOWN_TEXT_BYTES = 200_000;
const UNAVAILABLE = "It could not be loaded. Check your connection and sign-in.";
const UNPLAYABLE = "This browser cannot play this file’s format. Download it to play it.";

/** @param {Deliverable} file */
const kindOf = ({ media_type }) => media_type.split("/")[0] ?? "";

/** @param {Deliverable} file */
export const iconOf = (file) =>
  ({ image: "image", audio: "sound", video: "play" })[kindOf(file)] ?? "file";

/**
 * @param {Deliverable} file
 * @param {string} url
 */
export function preview(file, url) {
  const body = el("div", { class: "preview-body" });
  const say = (/** @type {string} */ text) =>
    body.replaceChildren(el("p", { class: "no-preview", role: "status" }, icon("file"), text));
  /** An element does not say whether the format or the request failed. */
  const blameFormat = async (/** @type {string} */ text) => {
    const response = await fetch(url, { method: "HEAD", redirect: "manual" }).catch(() => null);
    say(response?.ok ? text : UNAVAILABLE);
  };
  const kind = kindOf(file);
  if (!file.stored) say(`It was not kept. ${file.problem}`);
  else if (file.size === 0) say("The file is empty.");
  else if (kind === "image") {
    // In an <img>, an SVG runs no script and loads nothing.
    const image = el("img", { src: url, alt: `The agent’s image ${file.path}` });
    image.onerror = () =>
      blameFormat("This browser cannot show this image. Download it to see it.");
    body.append(image);
  } else if (kind === "audio" || kind === "video") {
    const player = el(kind, {
      src: url,
      controls: "",
      preload: "metadata",
      "aria-label": file.path,
    });
    player.onerror = () => blameFormat(UNPLAYABLE);
    player.onloadedmetadata = () => {
      if (!(player instanceof HTMLVideoElement) || player.videoWidth > 0) return;
      const text =
        "Only the sound plays: there is no picture, or none in a format that this browser has.";
      body.prepend(notice("warning", text));
    };
    body.append(player);
  } else if (kind === "text") {
    readText(file, url).then(
      (text) => body.append(text),
      () => say(UNAVAILABLE),
    );
  } else say("Browsers cannot show this kind of file. Download it to open it.");
  return body;
}

/**
 * @param {Deliverable} file
 * @param {string} url
 */
async function readText({ size }, url) {
  const headers = { Range: `bytes=0-${SHOWN_TEXT_BYTES - 1}` };
  const response = await fetch(url, { headers, redirect: "error" });
  if (!response.ok) throw new Error(response.statusText);
  const rest = `\n\n… Only the first ${byteSize(SHOWN_TEXT_BYTES)} are shown.`;
  const text = (await response.text()) + (size > SHOWN_TEXT_BYTES ? rest : "");
  return el("pre", { class: "words", tabindex: 0, role: "group", "aria-label": "Text" }, text);
}
