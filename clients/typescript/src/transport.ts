import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, fetch } from "undici";

import type { Problem } from "./api.gen.js";
import { resuming } from "./download.js";
import { BobbinError, Refusal, Unreachable } from "./errors.js";
import { pinnedCa, pinOf } from "./trust.js";
import { splitUrls } from "./urls.js";

const firstPauseMs = 20;
const longestPauseMs = 1000;
// A parked call is silent, so with another server to turn to, calls park briefly and are soon given up.
const alone = { longestWaitMs: 30_000, silenceMs: 30_000 };
const oneOfSeveral = { longestWaitMs: 500, silenceMs: 1000 };
// The time that an upload takes is no sign of silence, so it gets as long again for each of these.
const bytesPerSilence = 1 << 20;
const unavailable = [502, 503, 504];
const tooManyRequests = 429;

export interface ClientOptions {
  /** The server's address, or several with commas. */
  url: string;
  token: string;
  /** Holds the certificates to trust in place of the system's. A token that pins a CA overrides it. */
  caFile?: string;
  /** For how long a call that is unanswered, or gets 429 or 503, is repeated. The default is 30 s. */
  patienceMs?: number;
}

/** One call, in a form that can be sent any number of times. */
interface Call {
  path: string;
  method: string;
  headers: Record<string, string>;
  body: Buffer | undefined;
  signal: AbortSignal;
  /** For how long it has asked the server to hold its answer back. */
  parkedMs: number;
}

/** Carries a call to whichever server answers, and repeats it until one does. */
export class Transport {
  readonly urls: string[];
  readonly caFile: string | undefined;
  token: string;
  readonly #patienceMs: number;
  readonly #timing: typeof alone;
  #agent: Agent;
  #awaitedPin: string | undefined;
  #current = 0;

  constructor({ url, token, caFile, patienceMs = 30_000 }: ClientOptions) {
    if (!/^[!-~]*$/.test(token)) {
      throw new BobbinError("the token holds spaces or other characters that no token has: copy it again");
    }
    this.urls = splitUrls(url);
    this.token = token;
    this.caFile = caFile;
    this.#patienceMs = patienceMs;
    this.#timing = this.urls.length > 1 ? oneOfSeveral : alone;
    this.#awaitedPin = pinOf(token);
    this.#agent = trusting(caFile && !this.#awaitedPin ? readFileSync(caFile, "utf8") : undefined);
  }

  /** The `waitMs` that still lets a silent server be noticed in time. */
  get longestWaitMs(): number {
    return this.#timing.longestWaitMs;
  }

  protected async send(request: Request): Promise<Response> {
    const { pathname, search, searchParams } = new URL(request.url);
    const body = request.body ? Buffer.from(await request.arrayBuffer()) : undefined;
    // With a key, a repeated submission makes no second application.
    const headers: Call["headers"] = { "idempotency-key": randomUUID(), ...Object.fromEntries(request.headers) };
    if (this.token) headers.authorization ??= `Bearer ${this.token}`;
    const parkedMs = Number(searchParams.get("waitMs") ?? statedWait(body, headers)) + 1000 * Number(searchParams.get("seconds"));
    const call = { path: pathname + search, method: request.method, headers, body, signal: request.signal, parkedMs };
    const reply = await this.#repeat(call);
    if (!reply.body || isJson(reply.headers.get("content-type"))) return reply;
    return resuming(request, reply, (signal) => this.#repeat({ ...call, signal }));
  }

  async #repeat(call: Call): Promise<Response> {
    let { silenceMs } = this.#timing;
    let pauseMs = firstPauseMs;
    let deadline: number | undefined;
    for (let tries = 1; ; tries++) {
      const at = this.#current;
      const began = performance.now();
      try {
        return await this.#sendOnce(`${this.urls[at]}`, call, silenceMs);
      } catch (error) {
        call.signal.throwIfAborted();
        const isBusy = error instanceof Refusal && error.status === tooManyRequests;
        if (error instanceof Unreachable || (error instanceof Refusal && unavailable.includes(error.status))) {
          this.#current = (at + 1) % this.urls.length;
        } else if (!isBusy) {
          throw error;
        }
        if (tries >= this.urls.length && performance.now() - began >= silenceMs) {
          silenceMs = Math.min(2 * silenceMs, alone.silenceMs); // they may all just be slow
        }
        deadline ??= performance.now() + this.#patienceMs;
        if (isBusy || tries % this.urls.length === 0) {
          const leftMs = deadline - performance.now();
          if (leftMs <= 0) throw error;
          const waitMs = pauseMs * (0.5 + Math.random()) + (error instanceof Refusal ? error.retryAfterMs : 0);
          await sleep(Math.min(waitMs, leftMs), undefined, { signal: call.signal });
          pauseMs = Math.min(2 * pauseMs, longestPauseMs);
        }
      }
    }
  }

  async #learnCa(server: URL, signal: AbortSignal): Promise<void> {
    if (!this.#awaitedPin || server.protocol !== "https:") return;
    const ca = await pinnedCa(server, this.#awaitedPin, signal);
    if (!ca) throw new BobbinError(`cannot trust ${server.origin}: the token names another CA, so it is for another cluster`);
    this.#agent = trusting(ca);
    this.#awaitedPin = undefined;
  }

  async #sendOnce(server: string, { path, signal, parkedMs, ...call }: Call, silenceMs: number): Promise<Response> {
    const limitMs = parkedMs + silenceMs * (1 + (call.body?.length ?? 0) / bytesPerSilence);
    const silence = new AbortController();
    const timer = setTimeout(() => silence.abort(new Error("it is silent")), limitMs);
    let reply: Response;
    try {
      signal = AbortSignal.any([signal, silence.signal]);
      await this.#learnCa(new URL(server), signal);
      const response = await fetch(server + path, { ...call, signal, dispatcher: this.#agent, redirect: "manual" });
      // JSON is read here, so that a reply that breaks off is asked for again.
      const whole = response.body && (!response.ok || isJson(response.headers.get("content-type")));
      const body = whole ? await response.arrayBuffer() : response.body;
      reply = new Response(body, { status: response.status, headers: [...response.headers] });
    } catch (error) {
      throw error instanceof BobbinError ? error : unanswered(server, error as Error);
    } finally {
      clearTimeout(timer);
    }
    if (!reply.ok) throw await refusal(server, reply);
    return reply;
  }
}

async function refusal(server: string, reply: Response): Promise<Refusal> {
  const isProblem = reply.body && reply.headers.get("content-type")?.startsWith("application/problem+json");
  const { code, detail } = isProblem ? ((await reply.json()) as Problem) : { code: "", detail: `${server} answered ${reply.status}` };
  return new Refusal(reply.status, code, detail, 1000 * Number(reply.headers.get("retry-after")) || 0);
}

function trusting(ca: string | undefined): Agent {
  return new Agent({ connect: ca === undefined ? {} : { ca }, headersTimeout: 0, bodyTimeout: 0 });
}

function isJson(contentType: string | null | undefined): boolean {
  return contentType?.startsWith("application/json") ?? false;
}

function statedWait(body: Call["body"], headers: Call["headers"]): number {
  return body && isJson(headers["content-type"]) ? Number(/"waitMs":(\d+)/.exec(body.toString())?.[1] ?? 0) : 0;
}

function unanswered(server: string, error: Error): BobbinError {
  const cause = (error.cause ?? error) as NodeJS.ErrnoException;
  if (/CERT|SIGNATURE/.test(String(cause.code))) {
    return new BobbinError(`cannot trust ${server}, so check its name, the token and BOBBIN_CA_FILE: ${cause.message}`, { cause });
  }
  return new Unreachable(`cannot reach the server at ${server}: ${cause.message}`, { cause });
}
