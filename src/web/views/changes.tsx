/** The session's diff, or one child's. */
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { plural } from "../../base/text.ts";
import { type FileDiff, parsePatch } from "../text/patch.ts";
import { unhidden } from "../text/words.ts";
import { FileLines } from "./diff-lines.tsx";
import { useQuery } from "./hooks.ts";
import { Counts, Empty, Fold } from "./parts.tsx";
import { useScene } from "./scene.ts";

const FILES_PER_STEP = 100;
/** Files are unfolded from the top until they come to this. */
const UNFOLDED_LINES_MAX = 1500;

const total = (files: FileDiff[], key: "added" | "removed"): number => files.reduce((sum, file) => sum + file[key], 0);

function Files({ files, agent }: { files: FileDiff[]; agent?: string }): VNode {
  const [filesMax, setFilesMax] = useState(FILES_PER_STEP);
  let lines = 0;
  return (
    <>
      {files.slice(0, filesMax).map((file) => {
        lines += file.hunks.reduce((sum, hunk) => sum + hunk.lines.length, 0);
        const summary = (
          <>
            <span class="grow">
              <span class="path">{unhidden(file.path)}</span>{" "}
              <span class="muted">{unhidden(file.remarks.join(", "))}</span>
            </span>
            <Counts added={file.added} removed={file.removed} />
          </>
        );
        return (
          <Fold
            key={`${file.path} ${file.remarks.includes("deleted")}`}
            class="file"
            summary={summary}
            isOpenAtFirst={lines <= UNFOLDED_LINES_MAX}
            body={() => <FileLines file={file} agent={agent} />}
          />
        );
      })}
      {files.length > filesMax && (
        <button type="button" onClick={() => setFilesMax(filesMax + FILES_PER_STEP)}>
          Show more files ({files.length - filesMax} left)
        </button>
      )}
    </>
  );
}

export function Changes({ agent }: { agent?: string }): VNode {
  const { session, sessionId, at, facts, show } = useScene();
  const { value, problem } = useQuery({
    subject: agent ?? "",
    terms: [at, session.line.epoch],
    version: at ?? session.overview?.lastRecord,
    ask: () => session.line.query("divisi/diff", { sessionId, subagentId: agent, at }),
  });
  const { files, notes } = useMemo(() => parsePatch(value?.patch ?? ""), [value?.patch]);
  return (
    <section class="block">
      <div class="changes-head">
        <h2>Changes of</h2>
        <select
          aria-label="Whose changes"
          value={agent ?? ""}
          onChange={(event) => show("changes", event.currentTarget.value || undefined)}
        >
          <option value="">the whole session</option>
          {facts.team.members.slice(1).map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        {files.length > 0 && (
          <span class="small muted">
            {plural(files.length, "file")} <Counts added={total(files, "added")} removed={total(files, "removed")} />
          </span>
        )}
      </div>
      {notes.map((note) => (
        <p class="note">{note}</p>
      ))}
      {files.length === 0 ? (
        <Empty>{problem ?? (value ? "No file has changed." : "Reading the changes…")}</Empty>
      ) : (
        <p class="small muted">Choose a line's number to comment on it. The arrow keys move between lines.</p>
      )}
      <Files key={agent} files={files} agent={agent} />
    </section>
  );
}
