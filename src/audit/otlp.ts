/** Records as an OTLP logs request in the JSON encoding, where enums are numbers and 64-bit integers are strings. */
import type { AuditRecord } from "./record.ts";

const SEVERITY = {
  info: { severityNumber: 9, severityText: "INFO" },
  warn: { severityNumber: 13, severityText: "WARN" },
};
/** A stand-in holds these alone: enough to check the chain across the record, and nothing that an agent chose. */
const CHAIN_MEMBERS = ["v", "seq", "trail", "host", "user", "prev", "hash"];

export interface Parcel {
  /** The line as stored, so that the collector's copy can be hashed again. */
  text: string;
  record: AuditRecord;
}

function anyValue(value: unknown): object | undefined {
  if (typeof value === "string") return { stringValue: value.toWellFormed() };
  if (typeof value === "boolean") return { boolValue: value };
  if (typeof value !== "number") return undefined;
  return Number.isSafeInteger(value) ? { intValue: String(value) } : { doubleValue: value };
}

function attributes(members: object, prefix = ""): object[] {
  return Object.entries(members).flatMap(([key, member]) => {
    const value = anyValue(member);
    return value ? [{ key: prefix + key, value }] : [];
  });
}

const nanoseconds = (ms: number): string => String(BigInt(Math.max(0, ms)) * 1_000_000n);

export function logRecord({ text, record }: Parcel): object {
  const { time, detail, ...members } = record;
  return {
    timeUnixNano: nanoseconds(Date.parse(time)),
    observedTimeUnixNano: nanoseconds(Date.now()),
    ...(record.decision === "deny" ? SEVERITY.warn : SEVERITY.info),
    body: { stringValue: text },
    attributes: [
      ...attributes(members, "divisi.audit."),
      ...(typeof detail === "object" && detail ? attributes(detail, "divisi.audit.detail.") : []),
    ],
  };
}

/** Tells the collector of a record that it refused. It bears the present time, as some refuse old records. */
export function standIn({ record }: Parcel): object {
  const members = Object.fromEntries(CHAIN_MEMBERS.map((key) => [key, record[key]]));
  return {
    timeUnixNano: nanoseconds(Date.now()),
    observedTimeUnixNano: nanoseconds(Date.now()),
    ...SEVERITY.warn,
    body: { stringValue: `The collector refused audit record ${record.seq}.` },
    attributes: attributes({ ...members, refused: true }, "divisi.audit."),
  };
}

export function logsRequest(logRecords: object[], version: string): string {
  const resource = { attributes: attributes({ "service.name": "divisi", "service.version": version }) };
  const scopeLogs = [{ scope: { name: "divisi.audit", version }, logRecords }];
  return JSON.stringify({ resourceLogs: [{ resource, scopeLogs }] });
}
