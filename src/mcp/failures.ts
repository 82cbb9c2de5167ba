/** Says in Divisi's own words why a request failed. An error's own text may quote the server, and is only logged. */
import { ProtocolError, SdkError, SdkErrorCode, SdkHttpError } from "@modelcontextprotocol/client";
import { Failure, messageOf } from "../base/errors.ts";
import { formatDuration, head } from "../base/text.ts";
import { STREAM_ENDED } from "./http.ts";
import { loginAdvice } from "./logins.ts";
import { appendToLog } from "./server-log.ts";
import { type Target, titleOf } from "./target.ts";

const LOGGED_CHARS_MAX = 4000;
const MAY_HAVE_RUN = "The request may have run, and was not repeated.";

export interface Circumstances {
  target: Target;
  logPath: string;
  isStarting: boolean;
  fault: string | undefined;
}

const hasCode = (error: unknown, code: SdkErrorCode): boolean => error instanceof SdkError && error.code === code;

export const isTimeout = (error: unknown): boolean => hasCode(error, SdkErrorCode.RequestTimeout);

/** The server answered, with a JSON-RPC error. */
export const isAnswer = (error: unknown): error is ProtocolError =>
  error instanceof ProtocolError && error.message !== STREAM_ENDED;

/** Whether a new connection could do better than this one. */
export function isBroken(error: unknown): boolean {
  if (error instanceof SdkHttpError) return error.status === 400 || error.status === 404;
  return !isAnswer(error) && !isTimeout(error) && !hasCode(error, SdkErrorCode.InvalidResult);
}

function refusal(status: number, { target: { name, way }, isStarting }: Circumstances): string | Failure {
  if (status >= 300 && status < 400) return `redirects elsewhere (HTTP ${status}). Put its final address in "url".`;
  if (status === 403 && way.kind === "http" && way.usesLogin)
    return loginAdvice(name, 'denied access (HTTP 403). The login may need more "oauth.scopes"');
  if (status === 407) return "is behind a proxy that wants a login (HTTP 407). Put USER:PASSWORD@ in the proxy's URL.";
  if (status === 429) return "is limiting requests (HTTP 429). Try again later.";
  if (isStarting) return `answered HTTP ${status}. Check that its "url" is a streamable HTTP address.`;
  if (status === 404) return "has forgotten this connection (HTTP 404), so nothing ran. Try again, on a new one.";
  // Some servers say this of a session that they have forgotten.
  if (status === 400) return "refused the request (HTTP 400). Try again, on a new connection.";
  return `answered HTTP ${status}.${status >= 500 ? ` ${MAY_HAVE_RUN}` : ""}`;
}

function causeOf(error: unknown, circumstances: Circumstances): string | Failure {
  const { target, isStarting, fault } = circumstances;
  if (error instanceof SdkHttpError) return refusal(error.status, circumstances);
  if (isAnswer(error)) return `refused ${isStarting ? "to start" : "the request"} (error ${error.code}).`;
  if (isTimeout(error))
    return isStarting
      ? `did not start within ${formatDuration(target.startMs)}. If it needs longer, raise its "startSeconds".`
      : `did not answer within ${formatDuration(target.callMs)}. ${MAY_HAVE_RUN} If it needs longer, raise its "callSeconds".`;
  const isLost = hasCode(error, SdkErrorCode.ConnectionClosed) || error instanceof ProtocolError;
  const what = fault ?? (isLost ? "lost its connection" : "sent something that is not valid MCP");
  return isStarting ? `${what} while starting.` : `${what}. ${MAY_HAVE_RUN} The next one connects again.`;
}

export function explain(error: unknown, circumstances: Circumstances): Failure {
  if (error instanceof Failure) return error;
  const { target, logPath } = circumstances;
  const said = head(messageOf(error), LOGGED_CHARS_MAX).replace(STREAM_ENDED, "The stream ended with no answer");
  appendToLog(logPath, `[divisi ${new Date().toISOString()}] ${said}\n`);
  const cause = causeOf(error, circumstances);
  return cause instanceof Failure ? cause : new Failure("failed", `${titleOf(target.name)} ${cause} See ${logPath}`);
}
