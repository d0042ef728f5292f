/** Anything that goes wrong between a program and its cluster. */
export class BobbinError extends Error {
  override name = this.constructor.name;
}

/** A call got no whole answer. The server may still have acted on it. */
export class Unreachable extends BobbinError {}

/** The server has ended this attempt, so the master must exit. */
export class Shutdown extends BobbinError {}

/** The server refused a call, which has changed nothing. `code` is a stable name for the cause. */
export class Refusal extends BobbinError {
  constructor(
    readonly status: number,
    readonly code: string,
    detail: string,
    /** For how long the server wants to be left alone. */
    readonly retryAfterMs = 0,
  ) {
    super(detail);
  }
}
