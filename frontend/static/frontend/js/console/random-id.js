/** randomUUID is missing on plain HTTP other than localhost. */
export const randomId = () =>
  [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(36)).join("-");
