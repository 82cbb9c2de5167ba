/** What is wrong with the connection, or went wrong with a command. */
import type { VNode } from "preact";
import { PAGE_VERSION } from "../model/dial.ts";
import type { Session } from "../model/session.ts";

export function Banners({ session }: { session: Session }): VNode {
  const { line, problem } = session;
  return (
    <>
      {line.hostVersion && line.hostVersion !== PAGE_VERSION && (
        <div class="banner warn" role="alert">
          <p class="grow">
            The host now runs Divisi {line.hostVersion}, and this page is from {PAGE_VERSION}. Reload it.
          </p>
          <button type="button" onClick={() => location.reload()}>
            Reload
          </button>
        </div>
      )}
      {line.status === "reconnecting" && (
        <div class="banner warn" role="alert">
          <p class="grow">{line.problem ?? "No connection to the host."} Reconnecting…</p>
          <button type="button" onClick={() => line.retryNow()}>
            Try now
          </button>
        </div>
      )}
      {problem && (
        <div class="banner bad" role="alert">
          <p class="grow">{problem}</p>
          <button type="button" onClick={() => session.report(undefined)}>
            Dismiss
          </button>
        </div>
      )}
    </>
  );
}
