import { BobbinError } from "./errors.js";

export function splitUrls(text: string): string[] {
  return text.replace(/,\s*$/, "").split(",").map(checked);
}

function checked(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol)) {
    throw new BobbinError(`"${text.slice(0, 80)}" is not a server's URL: write one such as https://head.example:8088`);
  }
  if (url.username || url.password || url.search || url.hash) {
    throw new BobbinError(`a server's URL has no user, query or fragment: write ${url.origin}`);
  }
  if (url.protocol === "http:" && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname)) {
    throw new BobbinError(`${url.origin} would carry the token unencrypted beyond this machine: use https`);
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}
