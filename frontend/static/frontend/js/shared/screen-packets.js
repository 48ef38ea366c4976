/** Reads the screen's packets, whose format is in evaluations/store/screen_packets.py. */

/**
 * @typedef {{x: number, y: number, data: Blob}} Tile
 * @typedef {{keyframe: boolean, milliseconds: number, tiles: Tile[]}} Packet
 * @typedef {{x: number, y: number, bitmap: ImageBitmap}} Patch
 */

const HEADER_BYTES = 11;
const TILE_BYTES = 12;

/** @param {ArrayBuffer} buffer */
export function readPackets(buffer) {
  const view = new DataView(buffer);
  /** @type {Packet[]} */
  const packets = [];
  let at = 0;
  while (at < buffer.byteLength) {
    const keyframe = (view.getUint8(at) & 1) === 1;
    const milliseconds = view.getUint32(at + 5);
    const count = view.getUint16(at + 9);
    at += HEADER_BYTES;
    const tiles = [];
    while (tiles.length < count) {
      const length = view.getUint32(at + 8);
      const data = new Blob([new Uint8Array(buffer, at + TILE_BYTES, length)]);
      tiles.push({ x: view.getUint16(at), y: view.getUint16(at + 2), data });
      at += TILE_BYTES + length;
    }
    packets.push({ keyframe, milliseconds, tiles });
  }
  return packets;
}

/**
 * @param {Packet} packet
 * @returns {Promise<Patch[]>}
 */
export function decode({ tiles }) {
  return Promise.all(
    tiles.map(async ({ x, y, data }) => ({ x, y, bitmap: await createImageBitmap(data) })),
  );
}
