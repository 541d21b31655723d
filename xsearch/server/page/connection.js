// Run one request at a time, retry it until the server responds, and report the connection's status.
import { RejectedRequestError } from "./api.js";

export const ConnectionStatus = Object.freeze({ OK: "ok", SLOW: "slow", UNREACHABLE: "unreachable" });
const SLOW_THRESHOLD_MS = 1000;
// The delay doubles after each failure, up to the maximum.
const INITIAL_RETRY_DELAY_MS = 1000;
const MAX_RETRY_DELAY_MS = 8000;

export class Connection {
  status = ConnectionStatus.OK;
  #onStatusChange;
  #abortController = new AbortController();
  #slowTimer = null;

  constructor(onStatusChange) {
    this.#onStatusChange = onStatusChange;
  }

  // Return the result of `sendRequest(signal)`, or throw its RejectedRequestError. Return null if a later call
  // superseded this one, so that a delayed response cannot overwrite newer results.
  async run(sendRequest) {
    this.#abortController.abort();
    this.#abortController = new AbortController();
    const { signal } = this.#abortController;
    // A superseded request's timer keeps running, so that a slow server is also reported during continuous typing.
    if (this.status === ConnectionStatus.OK) {
      this.#slowTimer ??= setTimeout(() => this.#setStatus(ConnectionStatus.SLOW), SLOW_THRESHOLD_MS);
    }
    for (let delayMs = INITIAL_RETRY_DELAY_MS; !signal.aborted; delayMs = Math.min(2 * delayMs, MAX_RETRY_DELAY_MS)) {
      const [{ status, value, reason }] = await Promise.allSettled([sendRequest(signal)]);
      if (signal.aborted) break;
      if (status === "fulfilled" || reason instanceof RejectedRequestError) {
        this.#setStatus(ConnectionStatus.OK);
        if (reason) throw reason;
        return value;
      }
      this.#setStatus(ConnectionStatus.UNREACHABLE);
      await new Promise((resolve) => setTimeout(resolve, delayMs));
    }
    return null;
  }

  #setStatus(status) {
    clearTimeout(this.#slowTimer);
    this.#slowTimer = null;
    if (status === this.status) return;
    this.status = status;
    this.#onStatusChange();
  }
}
