export type FailureCode =
  /** A status outside 200 to 299, as in `HTTP_404`. */
  | `HTTP_${number}`
  | "INVALID_INPUT"
  | "MISCONFIGURED"
  | "AUTH_FAILED"
  | "ENDPOINT_DOWN"
  | "UNREACHABLE"
  | "CONNECTION_LOST"
  | "TIMEOUT"
  | "HOST_NOT_ALLOWED"
  | "TOO_MANY_REDIRECTS"
  | "TOO_LARGE"
  | "INVALID_OUTPUT";

export interface FailureDetails {
  status?: number;
  /** The start of the reply: as JSON if it is that, or else as text. */
  body?: unknown;
  retryAfterMs?: number;
}

export interface FailureFacts {
  /** Whether the target acted on the request. `refused` and `unsent` mean that it did not. */
  outcome: "unsent" | "refused" | "unknown" | "done";
  /** Whether the same request may fare better later, safe or not. */
  passing: boolean;
  details?: FailureDetails;
}

/** Every way in which a request fails. It has no `cause`, since a library's error may hold the request's headers. */
export class HttpFailure extends Error {
  override readonly name: string = "HttpFailure";
  readonly code: FailureCode;
  readonly outcome: FailureFacts["outcome"];
  readonly passing: boolean;
  readonly details: FailureDetails;

  constructor(code: FailureCode, message: string, { outcome, passing, details = {} }: FailureFacts) {
    super(message);
    this.code = code;
    this.outcome = outcome;
    this.passing = passing;
    this.details = details;
  }
}

export const invalidInput = (message: string): HttpFailure =>
  new HttpFailure("INVALID_INPUT", message, { outcome: "unsent", passing: false });

export const misconfigured = (message: string): HttpFailure =>
  new HttpFailure("MISCONFIGURED", message, { outcome: "unsent", passing: false });
