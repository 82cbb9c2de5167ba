/** One child: its transcript, and what the driver can do to it. */
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Member } from "../../protocol/team.ts";
import { Conversation } from "./conversation.tsx";
import { DraftField, useDraft } from "./draft.tsx";
import { Icon } from "./icons.tsx";
import { Action, Badge, Empty, toneOf } from "./parts.tsx";
import { useScene } from "./scene.ts";

export function MergeActions({ member: { name: subagentId, unmerged, state } }: { member: Member }): VNode | null {
  const { session, isDriver, at } = useScene();
  if (!isDriver || at !== undefined || !unmerged || state === "checking") return null;
  return (
    <>
      <Action run={() => session.act("divisi/subagent/merge", { subagentId })}>Merge</Action>
      <Action confirm="Discard its work for good" run={() => session.act("divisi/subagent/discard", { subagentId })}>
        Discard
      </Action>
    </>
  );
}

function Steering({ member }: { member: Member }): VNode {
  const { session } = useScene();
  const { name: subagentId, active, state } = member;
  const draft = useDraft(`agent ${subagentId}`);
  const send = (): Promise<void> => draft.send((body) => session.act("subagent/sendMessage", { subagentId, body }));
  return (
    <div class="steering">
      <DraftField draft={draft} label={`Message ${subagentId}`} onEnter={send} />
      <div class="actions">
        {active && state !== "paused" && state !== "queued" && (
          <Action run={() => session.act("subagent/interrupt", { subagentId })}>Pause</Action>
        )}
        {active && <Action run={() => session.act("subagent/stop", { subagentId })}>Stop</Action>}
        <MergeActions member={member} />
        <Action class="primary" disabled={!draft.canSend} run={send}>
          Send to {subagentId}
        </Action>
      </div>
    </div>
  );
}

export function AgentDetail({ name }: { name: string }): VNode {
  const { team, show, isDriver, at } = useScene();
  const member = team.members.find((each) => each.name === name);
  const back = useRef<HTMLButtonElement>(null);
  // The button that opened this is gone, and the keyboard's place with it.
  useLayoutEffect(() => back.current?.focus(), []);
  return (
    <>
      <div class="detail-head">
        <button ref={back} type="button" class="bare" aria-label="All agents" onClick={() => show("agents")}>
          <Icon name="back" />
        </button>
        <h2 class="clip">{name}</h2>
        <span class="grow">{member && <Badge tone={toneOf(member)}>{member.state}</Badge>}</span>
        <button type="button" onClick={() => show("changes", name)}>
          Its changes
        </button>
      </div>
      {member ? <Conversation agent={name} /> : <Empty>{name} did not exist at this point.</Empty>}
      {member && isDriver && at === undefined && <Steering member={member} />}
    </>
  );
}
