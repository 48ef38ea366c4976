/** The positions that two replays pass through when they step together. */

/** @typedef {[number, number]} Position A's point and B's. */

/**
 * From the start to `end`, through each of `anchors`. The side that gets to one first waits there.
 * @param {Position[]} anchors
 * @param {Position} end
 */
export function sharedTrack(anchors, end) {
  let [a, b] = [0, 0];
  /** @type {Position[]} */
  const track = [[a, b]];
  for (const [toA, toB] of [...anchors, end]) {
    while (a < toA || b < toB) {
      if (a < toA) a += 1;
      if (b < toB) b += 1;
      track.push([a, b]);
    }
  }
  return track;
}

/**
 * Off the track, where a person has lined the sides up by hand, each moves by as much.
 * @param {Position[]} track
 * @param {Position} from
 * @param {number} by
 * @returns {Position}
 */
export function stepAlong(track, from, by) {
  const at = track.findIndex(([a, b]) => a === from[0] && b === from[1]);
  return at < 0 ? [from[0] + by, from[1] + by] : (track[at + by] ?? from);
}
