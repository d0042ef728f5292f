import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import createClient, { type Client as Api } from "openapi-fetch";

import type { App, paths } from "./api.gen.js";
import { BobbinError } from "./errors.js";
import { Transport, type ClientOptions } from "./transport.js";
import { splitUrls } from "./urls.js";

export type { ClientOptions };

/** Calls a cluster. A refusal is thrown as a `Refusal`, and a call that got no answer as `Unreachable`. */
export class Client extends Transport {
  /** Every operation of the contract, by method and path. */
  readonly api: Api<paths> = createClient<paths>({
    baseUrl: "http://bobbin.invalid", // the transport puts a server in its place
    fetch: (request) => this.send(request),
    querySerializer: { array: { style: "form", explode: false } },
  });

  /**
   * Uses BOBBIN_URL, BOBBIN_TOKEN or BOBBIN_TOKEN_FILE, and BOBBIN_CA_FILE. What `bobbin login` or
   * `bobbin dev` saved supplies what these leave out, but its token goes only to its own servers.
   */
  static fromEnvironment(): Client {
    const { BOBBIN_URL: url, BOBBIN_TOKEN, BOBBIN_TOKEN_FILE, BOBBIN_CA_FILE: caFile } = process.env;
    const token = BOBBIN_TOKEN?.trim() || (BOBBIN_TOKEN_FILE && readToken(BOBBIN_TOKEN_FILE));
    if (url && token) return new Client({ url, token, caFile });
    const saved = savedLogin();
    if (!saved || (url && splitUrls(url).some((each) => !splitUrls(saved.url).includes(each)))) {
      throw new BobbinError("no server and token are known: use `bobbin login`, or set BOBBIN_URL and BOBBIN_TOKEN");
    }
    return new Client({ url: url || saved.url, token: token || saved.token, caFile: caFile || saved.caFile });
  }

  /** Returns an application once it has ended, its processes are gone and its logs are complete. */
  async awaitSettled(id: string): Promise<App> {
    const params = { path: { id }, query: { waitMs: this.longestWaitMs } };
    for (;;) {
      const app = await data(this.api.GET("/v1/apps/{id}", { params }));
      if (app.settled) return app;
    }
  }
}

/** Returns the body of a call's reply. */
export async function data<T>(call: Promise<{ data?: T }>): Promise<T> {
  return (await call).data as T;
}

export function readToken(file: string): string {
  return readFileSync(file, "utf8").trim();
}

function savedLogin(): ClientOptions | undefined {
  const own: Partial<Record<NodeJS.Platform, string>> = {
    darwin: join(homedir(), "Library", "Application Support"),
    win32: process.env.APPDATA,
  };
  const file = join(own[process.platform] || process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "bobbin", "login.json");
  return existsSync(file) ? (JSON.parse(readFileSync(file, "utf8")) as ClientOptions) : undefined;
}
