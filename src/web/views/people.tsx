/** Who is here, what they have said, and the links that let them in. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { clockOf } from "../text/words.ts";
import { CommentCard } from "./comments.tsx";
import { useQuery } from "./hooks.ts";
import { NameForm } from "./lobby.tsx";
import { Action, Badge, Block, Empty, Who } from "./parts.tsx";
import { useScene } from "./scene.ts";

const COMMENTS_MAX = 200;

function Links(): VNode {
  const { session, sessionId, facts } = useScene();
  const [revocations, setRevocations] = useState(0);
  const { value, problem } = useQuery({
    subject: "",
    terms: [revocations, session.line.epoch],
    version: facts.room.present.length,
    ask: () => session.line.query("divisi/share/list", { sessionId }),
  });
  const revoke = async (linkId: string): Promise<void> => {
    await session.act("divisi/share/revoke", { linkId });
    setRevocations((count) => count + 1);
  };
  return (
    <Block title="Links">
      {problem && <Empty>{problem}</Empty>}
      <ul class="rows">
        {value?.links.map(({ linkId, role, expiresAt }) => (
          <li key={linkId} class="row">
            <div class="grow">
              {role === "owner" ? "Owner's link" : "Watcher's link"}
              <p class="small muted">
                {linkId} · expires {clockOf(Date.parse(expiresAt))}
              </p>
            </div>
            <Action confirm="Revoke for good" run={() => revoke(linkId)}>
              Revoke
            </Action>
          </li>
        ))}
      </ul>
    </Block>
  );
}

export function People({ onName }: { onName(name: string): void }): VNode {
  const { facts, isOwner } = useScene();
  const { room, you } = facts;
  const comments = [...facts.comments.values()].slice(-COMMENTS_MAX).reverse();
  return (
    <>
      <Block title="Here now">
        <ul class="rows">
          {room.present.map((person) => (
            <li key={person.id} class="row">
              <span class="grow">
                <Who person={person} /> {person.id === you.id && <span class="small muted">you</span>}
              </span>
              {person.wantsControl && <Badge tone="warn">asks for control</Badge>}
              {person.id === room.driver.id && <Badge tone="busy">driving</Badge>}
            </li>
          ))}
        </ul>
        <NameForm name={you.name} action="Change" onName={onName} />
      </Block>
      {isOwner && <Links />}
      <Block title="Comments, latest first">
        {comments.length === 0 && <Empty>No comments yet. No agent sees one unless the driver forwards it.</Empty>}
        {comments.map((comment) => (
          <CommentCard key={comment.commentId} comment={comment} />
        ))}
      </Block>
    </>
  );
}
