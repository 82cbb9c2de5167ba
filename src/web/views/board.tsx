/** The agents at a glance. */

import type { VNode } from "preact";
import { formatDuration, plural } from "../../base/text.ts";
import { describeProgress } from "../../protocol/calls.ts";
import type { Member } from "../../protocol/team.ts";
import { LEAD } from "../../protocol/team.ts";
import { doingOf } from "../../protocol/wording.ts";
import { spendOf } from "../text/words.ts";
import { Badge, Block, Counts, toneOf } from "./parts.tsx";
import { useScene } from "./scene.ts";
import { Timeline } from "./timeline.tsx";

function Card({ member }: { member: Member }): VNode {
  const { show, nowMs } = useScene();
  const { name, state, task, startedAtMs, finishedAtMs = nowMs, files, lines, usage } = member;
  const facts = [
    startedAtMs !== undefined && formatDuration(Math.max(0, finishedAtMs - startedAtMs)),
    spendOf(usage),
    files.length > 0 && plural(files.length, "file"),
  ];
  return (
    <li class={name === LEAD ? "card" : "card opens"}>
      <div class="card-head">
        {name === LEAD ? (
          <strong class="grow">{name}</strong>
        ) : (
          <button type="button" class="link grow clip" onClick={() => show("agents", name)}>
            {name}
          </button>
        )}
        <Badge tone={toneOf(member)}>{state}</Badge>
      </div>
      <p class="clip">{doingOf(member) || task}</p>
      <p class="small muted">
        {facts.filter(Boolean).join(" · ")} {lines && files.length > 0 && <Counts {...lines} />}
      </p>
    </li>
  );
}

export function Board(): VNode {
  const { members, todos, goal, workflow } = useScene().team;
  const progress = describeProgress(workflow);
  return (
    <>
      <Block title="Agents">
        <ul class="cards">
          {members.map((member) => (
            <Card key={member.name} member={member} />
          ))}
        </ul>
      </Block>
      <Block title="Who ran when">
        <Timeline />
      </Block>
      {(goal || progress || todos.length > 0) && (
        <Block title="Plan">
          {goal && <p>Goal: {goal}</p>}
          {progress && <p>Workflow {progress}</p>}
          <ul>
            {todos.map(({ text, status }) => (
              <li class="step">
                <span class={`mark ${status}`} role="img" aria-label={status === "inProgress" ? "under way" : status} />
                {text}
              </li>
            ))}
          </ul>
        </Block>
      )}
    </>
  );
}
