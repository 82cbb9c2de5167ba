/** JSON-RPC 2.0 messages, and the errors that travel in them. */
import { errorCode, Failure, type FailureKind, messageOf } from "../base/errors.ts";

export const CODES = {
  parseError: -32700,
  invalidRequest: -32600,
  notInitialized: -32600,
  alreadyInitialized: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
  outputResultTooLarge: -32603,
  overloaded: -32001,
  inputTooLarge: -32002,
  capabilityRequired: -32010,
  notFound: -32011,
  sessionNotFound: -32020,
  sessionInUse: -32021,
  forkBoundaryInvalid: -32023,
  sessionNotLoaded: -32024,
  commandRejected: -32030,
  backpressured: -32031,
  skillNotFound: -32032,
  outputUnavailable: -32041,
  approvalNotFound: -32050,
  approvalAlreadyResolved: -32051,
  approvalChoiceInvalid: -32052,
  approvalRequirementStale: -32053,
  userInputNotFound: -32055,
  userInputAlreadySettled: -32056,
  userInputAnswerInvalid: -32057,
  divisiForbidden: -32090,
};

export type ErrorKind = keyof typeof CODES;

/** What some kinds of error say besides. */
export interface ErrorDetails {
  limitBytes?: number;
  capacity?: number;
  capability?: string;
  selector?: string;
  alignedNextOffset?: number;
}

export interface WireError {
  code: number;
  message: string;
  /** `divisiFailure` and `divisiCode` let a client choose the exit code and advice that the host itself would. */
  data: ErrorDetails & {
    kind: ErrorKind;
    reason?: string;
    commandId?: string;
    divisiFailure?: FailureKind;
    divisiCode?: string;
  };
}

export interface Message {
  jsonrpc: "2.0";
  id?: number | string | null;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: WireError;
}

/** One end of a connection: give it what to do with incoming messages, and it returns how to send. */
export type Connect = (receive: (message: Message) => void) => (message: Message) => void;

export class ProtocolError extends Failure {
  readonly errorKind: ErrorKind;
  readonly reason?: string;
  details: ErrorDetails = {};

  constructor(errorKind: ErrorKind, message: string, reason?: string, kind: FailureKind = "usage") {
    super(kind, message);
    this.errorKind = errorKind;
    this.reason = reason;
  }

  with(details: ErrorDetails): this {
    this.details = details;
    return this;
  }
}

export function toWire(error: unknown, commandId?: string): WireError {
  const failure = error instanceof Failure ? error.kind : undefined;
  const general = failure === "inUse" ? "sessionInUse" : failure ? "commandRejected" : "internal";
  const kind = error instanceof ProtocolError ? error.errorKind : general;
  const reason =
    (error instanceof ProtocolError ? error.reason : undefined) ?? (kind === "commandRejected" ? failure : undefined);
  const details = error instanceof ProtocolError ? error.details : {};
  return {
    code: CODES[kind],
    message: messageOf(error),
    data: { kind, reason, commandId, ...details, divisiFailure: failure, divisiCode: errorCode(error) },
  };
}

export function fromWire({ message, data }: Pick<WireError, "message" | "data">): Error {
  if (data?.divisiFailure) return new ProtocolError(data.kind, message, data.reason, data.divisiFailure);
  return Object.assign(new Error(message), { code: data?.divisiCode });
}
