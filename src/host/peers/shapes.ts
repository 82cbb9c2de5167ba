/** What sessions say to each other. Either end may be another version of Divisi, so both check what they read. */
import * as z from "zod/mini";
import { oneLine } from "../../base/text.ts";
import { FILES_MAX, MESSAGE_CHARS_MAX, PEER_ID } from "./limits.ts";

const line = (charsMax: number): z.ZodMiniType<string> =>
  z.pipe(
    z.string(),
    z.transform((text) => oneLine(text, charsMax)),
  );

/** For a shell, `id` begins with "shell:". `project` is empty outside a repository. */
const sender = z.object({
  id: z.string().check(z.regex(PEER_ID)),
  name: z.optional(line(80)),
  folder: line(500),
  project: line(64),
});

export const REQUEST = z.discriminatedUnion("op", [
  z.object({ op: z.literal("describe") }),
  z.object({
    op: z.literal("deliver"),
    from: sender,
    /** Absent for a shell, which has all of the user's access. */
    freedom: z.optional(z.number()),
    text: z.string().check(z.regex(/\S/), z.maxLength(MESSAGE_CHARS_MAX)),
  }),
  z.object({
    op: z.literal("changed"),
    from: sender,
    files: z.array(z.object({ path: z.string(), versions: z.array(z.string()) })).check(z.maxLength(FILES_MAX)),
  }),
]);

export const DESCRIPTION = z.extend(sender, { branch: z.nullable(line(200)), task: line(200), busy: z.boolean() });
export const RECEIPT = z.object({ status: z.enum(["delivered", "held", "refused"]), text: line(500) });
export const CLASH = z.object({ with: sender, paths: z.array(z.string()) });

export type Sender = z.infer<typeof sender>;
export type Request = z.infer<typeof REQUEST>;
export type Description = z.infer<typeof DESCRIPTION>;
export type Receipt = z.infer<typeof RECEIPT>;
export type Clash = z.infer<typeof CLASH>;
export type ChangedFile = Extract<Request, { op: "changed" }>["files"][number];
