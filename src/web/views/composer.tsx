/** Where the driver writes to the lead, and anyone comments. */
import type { VNode } from "preact";
import { oneLine } from "../../base/text.ts";
import { Control } from "./control.tsx";
import { DraftField, useDraft } from "./draft.tsx";
import { Action } from "./parts.tsx";
import { useScene } from "./scene.ts";

const QUEUED_CHARS_MAX = 200;

function TurnNotes(): VNode {
  const { session, facts, team, isDriver } = useScene();
  return (
    <>
      {!team.busy && (team.unfinished || facts.lastTurn?.error) && (
        <div class="note">
          <p class="grow">{facts.lastTurn?.error?.message ?? "The last turn stopped before it was finished."}</p>
          {isDriver && team.unfinished && <Action run={() => session.act("divisi/turn/resume", {})}>Carry on</Action>}
        </div>
      )}
      {team.queuedTurns.map(({ turnId, text }) => (
        <div key={turnId} class="note">
          <p class="grow clip">Queued: {oneLine(text, QUEUED_CHARS_MAX)}</p>
          {isDriver && <Action run={() => session.act("turn/unqueue", { turnId })}>Remove</Action>}
        </div>
      ))}
    </>
  );
}

export function Composer(): VNode {
  const { session, team, isDriver, isOwner } = useScene();
  const draft = useDraft("composer");
  const prompt = (ifBusy: "steer" | "queue"): Promise<void> =>
    draft.send((text) => session.act("turn/start", { input: [{ type: "text", text }], ifBusy }));
  const comment = (): Promise<void> => draft.send((text) => session.act("divisi/comment/add", { text }));
  const disabled = !draft.canSend;
  return (
    <div class="composer">
      <TurnNotes />
      <DraftField
        draft={draft}
        label={isDriver ? "Message the lead" : "Comment to the people here"}
        onEnter={isDriver ? () => prompt("steer") : comment}
      />
      <div class="composer-foot">
        <Control />
        <div class="actions">
          {team.busy && (isDriver || isOwner) && (
            <Action run={() => session.act("turn/interrupt", {})}>Interrupt</Action>
          )}
          <Action class={isDriver ? undefined : "primary"} disabled={disabled} run={comment}>
            Comment
          </Action>
          {isDriver && team.busy && (
            <Action disabled={disabled} run={() => prompt("queue")}>
              Queue
            </Action>
          )}
          {isDriver && (
            <Action class="primary" disabled={disabled} run={() => prompt("steer")}>
              Send
            </Action>
          )}
        </div>
      </div>
    </div>
  );
}
