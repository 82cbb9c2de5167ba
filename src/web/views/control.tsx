/** Who drives, and how that changes hands. */
import type { VNode } from "preact";
import { Action, Who } from "./parts.tsx";
import { useScene } from "./scene.ts";

const REQUESTS_MAX = 3;

export function ControlRequests(): VNode {
  const { session, facts, isOwner } = useScene();
  const askers = isOwner ? facts.room.present.filter(({ wantsControl }) => wantsControl) : [];
  return (
    <div aria-live="polite">
      {askers.slice(0, REQUESTS_MAX).map((person) => (
        <div key={person.id} class="banner busy">
          <p class="grow">
            <Who person={person} /> asks for control.
          </p>
          <Action class="primary" run={() => session.act("divisi/control/grant", { personId: person.id })}>
            Grant
          </Action>
          <Action run={() => session.act("divisi/control/grant", { personId: person.id, granted: false })}>
            Decline
          </Action>
        </div>
      ))}
    </div>
  );
}

export function Control(): VNode {
  const { session, facts, isOwner, isDriver } = useScene();
  const hasAsked = facts.room.present.some(({ id, wantsControl }) => id === facts.you.id && wantsControl);
  const giveBack = (): Promise<boolean> => session.act("divisi/control/return", {});
  return (
    <div class="control">
      <span role="status">
        {isDriver ? (
          "You are driving"
        ) : (
          <>
            <Who person={facts.room.driver} /> is driving
          </>
        )}
      </span>
      {isOwner !== isDriver && (
        <Action class="link" run={giveBack}>
          {isOwner ? "Take back control" : "Give back control"}
        </Action>
      )}
      {!isOwner && !isDriver && (
        <Action class="link" run={() => session.act("divisi/control/request", { wanted: !hasAsked })}>
          {hasAsked ? "Withdraw request" : "Ask for control"}
        </Action>
      )}
    </div>
  );
}
