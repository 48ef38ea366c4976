/** Draws where an action touches the screen. */

import { svg } from "./dom.js";

/** @import {CallState} from "./conversation-log.js" */

/** @type {Record<string, number>} */
const RINGS = { double_click: 2, triple_click: 3 };
/** @type {Record<string, Point>} */
const DIRECTIONS = { up: [0, -1], down: [0, 1], left: [-1, 0], right: [1, 0] };

/**
 * @param {CallState} call
 * @returns {Point | null} Null for an action that has no place.
 */
export function placeOf({ action, pointer }) {
  if (action.region) {
    const [left, top, right, bottom] = action.region;
    return [(left + right) / 2, (top + bottom) / 2];
  }
  return action.coordinate ?? (/click|mouse|scroll/.test(action.action) ? pointer : null);
}

/**
 * @param {CallState} call
 * @param {number} radius A ring's, in the screen's pixels.
 */
export function shapesFor(call, radius) {
  const held = call.screened?.verdict !== "allow" && call.screened?.target?.box;
  return [...(held ? frame(held, radius / 4) : []), ...actionShapes(call, radius)];
}

/**
 * @param {CallState} call
 * @param {number} radius
 */
function actionShapes(call, radius) {
  const { action } = call;
  const place = placeOf(call);
  if (!place) return [];
  const [x, y] = place;
  if (action.region) return frame(action.region, 0);
  if (action.start_coordinate) {
    return [
      ...ring(action.start_coordinate, radius / 2),
      ...arrow(action.start_coordinate, place, radius),
    ];
  }
  const direction = DIRECTIONS[action.scroll_direction ?? ""];
  if (direction) {
    /** @type {Point} */
    const tip = [x + direction[0] * radius * 4, y + direction[1] * radius * 4];
    return [...ring(place, radius / 2), ...arrow(place, tip, radius)];
  }
  if (action.action === "mouse_move") return ring(place, radius / 2);
  const radii = Array.from(
    { length: RINGS[action.action] ?? 1 },
    (_, index) => radius * (1 + index / 2),
  );
  return [
    svg("circle", { class: "ripple", cx: x, cy: y, r: radius * 2 }),
    ...radii.flatMap((each) => ring(place, each)),
  ];
}

/**
 * @param {Box} box One with no area is a point.
 * @param {number} radius
 */
export function shapesAround(box, radius) {
  const [left, top, right, bottom] = box;
  return left === right && top === bottom ? ring([left, top], radius) : frame(box, 0);
}

/** @type {(box: Box, margin: number) => SVGElement[]} */
const frame = ([left, top, right, bottom], margin) =>
  outlined("path", {
    d: `M${left - margin} ${top - margin}H${right + margin}V${bottom + margin}H${left - margin}Z`,
  });

/** @type {(centre: Point, r: number) => SVGElement[]} */
const ring = ([cx, cy], r) => outlined("circle", { cx, cy, r });

/** @type {(from: Point, to: Point, size: number) => SVGElement[]} */
const arrow = (from, [x, y], size) => {
  const angle = Math.atan2(y - from[1], x - from[0]);
  const barb = (/** @type {number} */ turn) =>
    `${x - size * Math.cos(angle + turn)} ${y - size * Math.sin(angle + turn)}`;
  return outlined("path", {
    d: `M${from.join(" ")}L${x} ${y}M${barb(0.6)}L${x} ${y}L${barb(-0.6)}`,
  });
};

/**
 * White under the colour, so that it shows on any background.
 * @type {(tag: string, shape: Record<string, string | number>) => SVGElement[]}
 */
const outlined = (tag, shape) => ["halo", "ink"].map((name) => svg(tag, { ...shape, class: name }));
