/** What a client is told about a session when it lists, opens or reads one. */
import { loadState } from "../../log/checkpoint.ts";
import { readHeader } from "../../log/reader.ts";
import { type Header, logPath } from "../../log/record.ts";
import { LEAD } from "../../log/state.ts";
import type { Opened } from "../../protocol/methods.ts";
import type { SessionInfo } from "../../protocol/view.ts";
import { checkpointPathOf, placeOf, type Summary, summarise } from "../catalog.ts";
import { cursorAt, readTranscript } from "./history.ts";
import type { Host } from "./host.ts";
import { pendingQuestions, splitModel, turnEndOf } from "./shapes.ts";

const INLINE_ITEMS_MAX = 2000;

export function sessionInfo(
  host: Host,
  sessionId: string,
  { folder, title, name, model, turns = 0 }: Summary,
): SessionInfo {
  const place = placeOf(host.platform.folders, sessionId);
  const loaded = host.find(sessionId);
  const updatedMs = place.disk.stat(logPath(place))?.mtimeMs ?? Date.now();
  let header: Partial<Header> = {};
  try {
    header = readHeader(place).header;
  } catch {
    // A log that is still being made, or cannot be read, is described from its summary alone.
  }
  const source = header.forkedFrom;
  return {
    sessionId,
    status: !loaded ? "notLoaded" : loaded.isBusy ? "running" : "idle",
    activeTurnId: loaded?.runningTurn ?? null,
    turnCount: turns,
    path: logPath(place),
    createdAt: new Date(header.time ?? updatedMs).toISOString(),
    updatedAt: new Date(updatedMs).toISOString(),
    workspaceRoot: folder || null,
    ...(model ? splitModel(model) : { providerId: null, modelId: null }),
    forkedFrom: source
      ? { sessionId: source.session, commandId: "", cutCursor: cursorAt(source.seq), cutExplicit: true }
      : null,
    name,
    title,
  };
}

/** `withoutItems` is the reason for leaving the history out. */
export async function describeOpened(host: Host, id: string, withoutItems: string | undefined): Promise<Opened> {
  const place = host.stored(id);
  const loaded = host.find(id);
  const state = loaded?.state ?? loadState(place, checkpointPathOf(host.platform.folders, id)).state;
  const viewCursor = loaded?.cursor ?? cursorAt(state.seq);
  const transcript = withoutItems
    ? undefined
    : await readTranscript(place, { session: id, agent: LEAD }, INLINE_ITEMS_MAX);
  const items = transcript?.omitted === 0 ? transcript.items : null;
  return {
    session: sessionInfo(host, id, summarise(state)),
    viewCursor,
    history: {
      mode: items ? "inline" : "none",
      items,
      snapshot: null,
      noneReason: items ? undefined : (withoutItems ?? "historyBudget"),
    },
    pendingRequests: loaded
      ? [
          ...state.approvals.map(({ seq }) => ({ kind: "approval" as const, approvalId: String(seq), viewCursor })),
          ...pendingQuestions(state).map(({ userInputId }) => ({
            kind: "userInput" as const,
            userInputId,
            viewCursor,
          })),
        ]
      : [],
    lastTurn: turnEndOf(state),
  };
}
