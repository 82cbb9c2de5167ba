/** Tells a client what it has missed. */
import { LEAD } from "../../log/state.ts";
import type { Queries } from "../../protocol/methods.ts";
import type { Cursored } from "../../protocol/notifications.ts";
import type { Connection } from "./connection.ts";
import type { Host } from "./host.ts";
import type { LoadedSession } from "./loaded.ts";
import { pendingApprovals } from "./view/approvals.ts";
import { cursorAt, parseViewId, sourceRangeOf, type ViewName, viewIdOf } from "./view/cursors.ts";
import { PAGE_MAX, readPage } from "./view/history.ts";
import { pendingQuestions } from "./view/shapes.ts";

/** Sends all that follows `cursor`, as fast as the client reads, and then pushes events as they come. */
export async function catchUp(host: Host, connection: Connection, viewId: string, cursor: string): Promise<void> {
  const view = parseViewId(viewId);
  const isWanted = connection.startCatchingUp(viewId);
  try {
    for (let after = cursor, isBehind = true; isBehind; ) {
      const upTo = host.find(view.session)?.view.seq;
      const { events, nextCursor } = await readPage(host.stored(view.session), view, {
        cursor: after,
        limit: PAGE_MAX,
        upTo,
      });
      for (const event of events) {
        await connection.sink.hasRoom?.();
        if (isWanted()) connection.notify(event);
      }
      after = events.at(-1)?.params.viewCursor ?? after;
      isBehind = isWanted() && (nextCursor !== null || upTo !== host.find(view.session)?.view.seq);
    }
  } finally {
    if (isWanted()) goLive(host.find(view.session), connection, view);
  }
}

/** No page has what is being streamed, or a request. */
function goLive(loaded: LoadedSession | undefined, connection: Connection, view: ViewName): void {
  connection.watch(viewIdOf(view));
  for (const each of loaded?.view.streams.restate(view.agent) ?? []) loaded?.view.announce(each);
  if (loaded && view.agent === LEAD) promptAgain(loaded, connection)();
}

/** What waits for an answer, of all that clients may know of. */
export function pendingRequests({ id, state, view }: LoadedSession): Queries["approval/listPending"]["result"] {
  const placed = <Request>(request: Request, seq: number): (Request & Cursored)[] =>
    seq > view.seq
      ? []
      : [{ ...request, sessionId: id, viewCursor: cursorAt(seq, 0), sourceRange: sourceRangeOf(id, seq) }];
  return {
    approvals: pendingApprovals(state, id).flatMap((each) => placed(each, Number(each.approvalId))),
    userInputs: pendingQuestions(state).flatMap((each) => placed(each, Number(each.userInputId))),
  };
}

/** Returns how to ask again what is waiting now. */
export function promptAgain(loaded: LoadedSession, connection: Connection): () => void {
  const { approvals, userInputs } = pendingRequests(loaded);
  return () => {
    for (const each of approvals) connection.prompt("approval/request", each);
    for (const each of userInputs) connection.prompt("userInput/request", each);
  };
}
