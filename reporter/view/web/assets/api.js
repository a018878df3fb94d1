// The portal's addresses. All are relative, so that a proxy may serve it under any path.

import { h } from "./dom.js";

export class HttpError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function address(path, parameters = {}) {
  const given = Object.entries(parameters).filter(
    ([, value]) => value !== null && value !== undefined && value !== "",
  );
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

export const pageLink = (label, parameters, attributes = {}) =>
  h("a", { href: address("./", parameters), ...attributes }, label);

export async function request(path, parameters, method = "GET") {
  const answer = await fetch(address(path, parameters), { method });
  if (answer.ok) return answer.status === 204 ? null : answer.json();
  // A proxy's own error pages are not JSON.
  const body = await answer.json().catch(() => ({}));
  throw new HttpError(
    answer.status,
    body.error ?? `The server answered with status ${answer.status}.`,
  );
}
