import { randomUUID } from "node:crypto";
import { fetch } from "undici";

import type { Container } from "./api.gen.js";
import { BobbinError, Refusal, TooLargeForProxy, Unreachable } from "./errors.js";
import { failure, hasType, isSuccess } from "./replies.js";
import { resuming } from "./resume.js";
import { Servers } from "./servers.js";
import { ClusterEvents, Download, Output, PlainLog, type Position, type Stream } from "./streams.js";
import { Trust } from "./trust.js";
import { splitUrls } from "./urls.js";

// The time that an upload takes is no sign of silence, so it gets as long again for each of these.
const bytesPerSilence = 1 << 20;
const pieceBytes = 512 << 10; // within the limit on bodies that proxies commonly have
const notFound = 404;
const json = "application/json";

export interface ClientOptions {
  /** The server's address, or several with commas. */
  url: string;
  token: string;
  /** Holds the certificates to trust in place of the system's. A CA that the token pins is trusted too. */
  caFile?: string;
  /** For how long a call that is unanswered, or gets 429 or 503, is repeated. The default is 30 s. */
  patienceMs?: number;
  /** A stream that brings nothing for this long goes on over a new connection. The default is 30 s. */
  streamSilenceMs?: number;
}

/** One call, in a form that can be sent any number of times. */
interface Call extends Position {
  path: string;
  method: string;
  body: Buffer | undefined;
  signal: AbortSignal;
  /** For how long it has asked the server to hold its answer back. */
  parkedMs: number;
}

/** Turns an operation into HTTP calls. */
export class Transport {
  readonly urls: string[];
  readonly caFile: string | undefined;
  token: string;
  readonly #servers: Servers;
  readonly #trust: Trust;
  readonly #streamSilenceMs: number;

  constructor({ url, token, caFile, patienceMs = 30_000, streamSilenceMs = 30_000 }: ClientOptions) {
    const foreign = /[^\w.-]/u.exec(token);
    if (foreign) {
      throw new BobbinError(
        `the token has the character ${JSON.stringify(foreign[0])}, which no token has: ` +
          "copy it again, with no quotes, name or spaces",
      );
    }
    this.urls = splitUrls(url);
    this.token = token;
    this.caFile = caFile;
    this.#servers = new Servers(this.urls, patienceMs);
    this.#trust = new Trust(token, caFile);
    this.#streamSilenceMs = streamSilenceMs;
  }

  /** The `waitMs` that still lets a silent server be noticed in time, since a parked call is silent too. */
  get longestWaitMs(): number {
    return this.urls.length > 1 ? 500 : 30_000;
  }

  protected async send(request: Request): Promise<Response> {
    const { pathname: path, searchParams: query } = new URL(request.url);
    const body = request.body ? Buffer.from(await request.arrayBuffer()) : undefined;
    // With a key, a repeated submission makes no second application.
    const headers: Call["headers"] = { "idempotency-key": randomUUID(), ...Object.fromEntries(request.headers) };
    if (this.token) headers.authorization ??= `Bearer ${this.token}`;
    const statedWait = body && hasType(request, json) ? /"waitMs":(\d+)/.exec(body.toString())?.[1] : undefined;
    const parkedMs = Number(query.get("waitMs") ?? statedWait ?? 0) + 1000 * Number(query.get("seconds"));
    const call = { path, query, method: request.method, headers, body, signal: request.signal, parkedMs };
    if (call.method === "GET") return this.#read(request, call);
    return this.#repeat(call).catch((error: unknown) => {
      if (!(error instanceof TooLargeForProxy && body && call.method === "PUT" && path.startsWith("/v1/files/"))) throw error;
      return this.#uploadInPieces(call, body);
    });
  }

  async #uploadInPieces(call: Call, whole: Buffer): Promise<Response> {
    for (let offset = 0, upload = randomUUID(); ; offset += pieceBytes) {
      const last = offset + pieceBytes >= whole.length;
      const query = new URLSearchParams({ upload, offset: `${offset}`, last: `${last}` });
      const reply = await this.#repeat({ ...call, method: "PATCH", query, body: whole.subarray(offset, offset + pieceBytes) });
      if (last) return reply;
    }
  }

  async #read(request: Request, call: Call): Promise<Response> {
    const stream = await this.#newStream(call);
    const reply = await this.#repeat(call);
    if (!reply.body && stream instanceof Download) stream.verify();
    if (!reply.body || hasType(reply, json)) return reply;
    const reopen = (signal: AbortSignal) => this.#repeat({ ...call, signal });
    return resuming(request, reply, { stream, reopen, silenceMs: call.parkedMs + this.#streamSilenceMs });
  }

  async #newStream(call: Call): Promise<Stream> {
    const [, , collection, id, part] = call.path.split("/");
    switch (part ? `${collection}/${part}` : collection) {
      case "events":
        return new ClusterEvents(call);
      case "containers/log":
        return call.query.get("raw") === "true" ? new Output(call) : new PlainLog(call);
      case "apps/output":
        return new Output(call, !call.query.get("after"));
      case "containers/results":
        return new Download(await this.#hashOfResults({ ...call, path: `/v1/containers/${id}` }));
      case "files":
        return new Download(id);
      default:
        return new Download();
    }
  }

  /** Returns what its node stated, unless history has dropped the container. */
  async #hashOfResults(getContainer: Call): Promise<string | undefined> {
    try {
      return ((await (await this.#repeat(getContainer)).json()) as Container).resultsSha256;
    } catch (error) {
      if (error instanceof Refusal && error.status === notFound) return undefined;
      throw error;
    }
  }

  #repeat(call: Call): Promise<Response> {
    return this.#servers.call((server, silenceMs) => this.#sendOnce(server, call, silenceMs), call.signal);
  }

  async #sendOnce(server: string, { path, query, signal, parkedMs, ...call }: Call, silenceMs: number): Promise<Response> {
    const limitMs = parkedMs + silenceMs * (1 + (call.body?.length ?? 0) / bytesPerSilence);
    const silence = new AbortController();
    const timer = setTimeout(() => silence.abort(new Error("it is silent")), limitMs);
    const url = server + path + (query.size ? `?${query.toString()}` : "");
    let reply: Response;
    try {
      signal = AbortSignal.any([signal, silence.signal]);
      const response = await this.#trust.verifying(server, signal, (dispatcher) =>
        fetch(url, { ...call, signal, dispatcher, redirect: "manual" }),
      );
      // JSON is read and checked here, so that a reply that breaks off, or that a proxy cuts short, is asked for again.
      const whole = response.body && (!isSuccess(response) || hasType(response, json)) ? await response.text() : undefined;
      if (whole !== undefined && isSuccess(response)) JSON.parse(whole);
      reply = new Response(whole ?? response.body, { status: response.status, headers: [...response.headers] });
    } catch (error) {
      if (error instanceof BobbinError) throw error;
      const cause = ((error as Error).cause ?? error) as Error;
      throw new Unreachable(`cannot reach the server at ${server}: ${cause.message}`, { cause });
    } finally {
      clearTimeout(timer);
    }
    if (!isSuccess(reply)) throw await failure(server, call.method, reply);
    return reply;
  }
}
