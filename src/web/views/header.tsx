import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { plural } from "../../base/text.ts";
import { OWNER } from "../../protocol/sharing.ts";
import type { Facts } from "../model/session.ts";
import { folderOf, spendOf, titleOf } from "../text/words.ts";
import { Icon } from "./icons.tsx";
import { Badge, type Tone } from "./parts.tsx";
import { useScene } from "./scene.ts";
import { ThemeToggle } from "./theme.tsx";

const FACES_MAX = 4;

function statusOf({ approvals, questions, team }: Facts): [Tone, string] {
  if (approvals.size > 0) return ["warn", "needs approval"];
  if (questions.size > 0) return ["warn", "has a question"];
  if (team.busy) return ["busy", "working"];
  return ["quiet", team.unfinished ? "stopped" : "idle"];
}

export function Header({ onLeave }: { onLeave(): void }): VNode {
  const { facts, session, show } = useScene();
  const { info, room, team, approvals, questions } = facts;
  const [tone, status] = session.line.status === "live" ? statusOf(facts) : (["bad", "offline"] as const);
  const waiting = approvals.size + questions.size;
  const title = `${waiting > 0 ? `(${waiting}) ${approvals.size > 0 ? "Approval" : "Answer"} needed · ` : ""}${titleOf(info)} · Divisi`;
  useEffect(() => {
    document.title = title;
  }, [title]);
  return (
    <div class="top">
      <button type="button" class="bare" aria-label="Your sessions" title="Your sessions" onClick={onLeave}>
        <Icon name="list" />
      </button>
      <div class="grow">
        <h1 class="clip">{titleOf(info)}</h1>
        <p class="clip muted small">{[folderOf(info), spendOf(team.usage), team.model].filter(Boolean).join(" · ")}</p>
      </div>
      <span role="status">
        <Badge tone={tone}>{status}</Badge>
      </span>
      <button
        type="button"
        class="bare faces"
        aria-label={`${plural(room.present.length, "person", "people")} here`}
        onClick={() => show("people")}
      >
        {room.present.slice(0, FACES_MAX).map(({ id, name }) => (
          <span key={id} class={id === OWNER ? "face owner" : "face"} title={name} data-initial={[...name][0]} />
        ))}
        {room.present.length > FACES_MAX && <span class="face" data-initial={`+${room.present.length - FACES_MAX}`} />}
      </button>
      <ThemeToggle />
    </div>
  );
}
