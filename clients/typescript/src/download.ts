import { crc32 } from "node:zlib";

import { BobbinError, Unreachable } from "./errors.js";

const maxFruitless = 5; // replies in a row that break off at once, with nothing new
const atOnceMs = 1000;

type Reader = ReadableStreamDefaultReader<Uint8Array> | undefined;

/**
 * Returns the reply with a body that is asked for again when it breaks off. Each new reply starts over,
 * because a log has lines in place of its missing stretches, and so no offsets.
 */
export function resuming(request: Request, first: Response, send: (signal: AbortSignal) => Promise<Response>): Response {
  const cancelled = new AbortController();
  const prefix = new Prefix();
  let reader: Reader = first.body?.getReader();
  const drop = () => reader?.cancel().catch(() => undefined); // one that is broken is closed already

  async function* chunks(): AsyncGenerator<Uint8Array, void> {
    for (let fruitless = 0; ; fruitless++) {
      const [opened, before] = [performance.now(), prefix.size];
      try {
        return yield* prefix.extend(reader);
      } catch (error) {
        await drop();
        request.signal.throwIfAborted();
        if (error instanceof BobbinError) throw error;
        if (prefix.size > before || performance.now() - opened > atOnceMs) fruitless = 0;
        if (fruitless === maxFruitless || !beginsAlike(request, first)) {
          throw new Unreachable(`the reply broke off: ${(error as Error).message}`, { cause: error });
        }
      }
      reader = (await send(AbortSignal.any([request.signal, cancelled.signal]))).body?.getReader();
    }
  }

  const source = chunks();
  const body = new ReadableStream<Uint8Array>({
    async pull(stream) {
      const next = await source.next();
      if (next.done) stream.close();
      else stream.enqueue(next.value);
    },
    cancel() {
      cancelled.abort();
      return drop(); // ending the generator would have to wait for a silent log's next line
    },
  });
  return new Response(body, first);
}

/** Events start at the present, and a log's tail moves with its end. */
function beginsAlike(request: Request, reply: Response): boolean {
  return !reply.headers.get("content-type")?.startsWith("text/event-stream") && !new URL(request.url).searchParams.has("tail");
}

/** Stands for the bytes that the caller has had. */
class Prefix {
  size = 0;
  #sum = 0;

  /** Yields what follows the prefix, in a reply that must begin with it. */
  async *extend(reader: Reader): AsyncGenerator<Uint8Array, void> {
    for (let chunk = await this.#skip(reader); chunk; chunk = (await reader?.read())?.value) {
      if (chunk.length === 0) continue;
      [this.size, this.#sum] = [this.size + chunk.length, crc32(chunk, this.#sum)];
      yield chunk;
    }
  }

  /** Passes over the prefix, and returns the rest of the chunk in which it ends. */
  async #skip(reader: Reader): Promise<Uint8Array | undefined> {
    let [left, skipped] = [this.size, 0];
    let chunk: Uint8Array | undefined = new Uint8Array();
    while (left > 0 && (chunk = (await reader?.read())?.value)) {
      const old = chunk.subarray(0, left);
      [left, skipped, chunk] = [left - old.length, crc32(old, skipped), chunk.subarray(old.length)];
    }
    if (left > 0 || skipped !== this.#sum) {
      throw new BobbinError("the connection broke, and the reply no longer begins as it did: ask again");
    }
    return chunk;
  }
}
