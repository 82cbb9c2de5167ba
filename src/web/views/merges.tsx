/** The merge queue, and the checks that have run. */
import type { VNode } from "preact";
import { formatDuration } from "../../base/text.ts";
import type { CheckInfo } from "../../protocol/sharing.ts";
import { doingOf } from "../../protocol/wording.ts";
import { clockOf, unhidden } from "../text/words.ts";
import { MergeActions } from "./agent-detail.tsx";
import { useQuery } from "./hooks.ts";
import { Badge, Block, Empty, Fold, toneOf } from "./parts.tsx";
import { useScene } from "./scene.ts";
import { Output } from "./steps.tsx";

function CheckOutput({ record }: { record: number }): VNode {
  const { session, sessionId } = useScene();
  const { value, problem } = useQuery({
    subject: String(record),
    terms: [session.line.epoch],
    ask: () => session.line.query("divisi/check/output", { sessionId, record }),
  });
  return <Output text={problem ?? (value ? value.text || "It printed nothing." : "Reading the log…")} />;
}

function Check({
  check: { record, agent, isMerge, command, passed, timeMs, durationMs },
}: {
  check: CheckInfo;
}): VNode {
  const summary = (
    <>
      <span class="grow">
        <span class="path">{unhidden(command)}</span>
        <span class="under">
          {isMerge ? `${agent}, on the combined tree` : agent} · {clockOf(timeMs)} · {formatDuration(durationMs)}
        </span>
      </span>
      <Badge tone={passed ? "good" : "bad"}>{passed ? "passed" : "failed"}</Badge>
    </>
  );
  return <Fold class="file" summary={summary} body={() => <CheckOutput record={record} />} />;
}

export function Merges(): VNode {
  const { team, overview, show } = useScene();
  const { mergeQueue, members, checks } = team;
  const isQueued = (agent: string): boolean => mergeQueue.some(({ name }) => name === agent);
  const others = members.filter(
    ({ name, state, unmerged, active }) => !active && (unmerged || state === "merged") && !isQueued(name),
  );
  const linkTo = (name: string): VNode => (
    <button type="button" class="link" onClick={() => show("changes", name)}>
      {name}
    </button>
  );
  return (
    <>
      <Block title="Merge queue">
        {mergeQueue.length === 0 && <Empty>Nothing is waiting to be merged.</Empty>}
        <ol class="rows">
          {mergeQueue.map(({ name, phase }) => (
            <li key={name} class="row">
              <span class="grow">{linkTo(name)}</span>
              <Badge tone={phase === "queued" ? "quiet" : "busy"}>{phase}</Badge>
            </li>
          ))}
        </ol>
      </Block>
      {others.length > 0 && (
        <Block title="Children's work">
          <ul class="rows">
            {others.map((member) => (
              <li key={member.name} class="row">
                <div class="grow">
                  {linkTo(member.name)}
                  <p class="small muted">{doingOf(member)}</p>
                </div>
                <MergeActions member={member} />
                <Badge tone={toneOf(member)}>{member.state}</Badge>
              </li>
            ))}
          </ul>
        </Block>
      )}
      <Block title="Checks, latest first">
        {!overview?.checks.length && (
          <Empty>{checks.commands.length > 0 ? "No check has run yet." : "This project has no checks."}</Empty>
        )}
        {overview?.checks.toReversed().map((check) => (
          <Check key={check.record} check={check} />
        ))}
      </Block>
    </>
  );
}
