const TELLING_ARGUMENTS = [
  "command",
  "pattern",
  "path",
  "glob",
  "name",
  "names",
  "message",
  "question",
  "query",
  "uri",
];

/** A tool call's arguments, or nothing if the model did not write a JSON object. */
export function argumentsOf(input: string | undefined): Record<string, unknown> {
  try {
    return { ...JSON.parse(input ?? "") };
  } catch {
    return {};
  }
}

/** What a call is about, in a few words: its command, path or the like. */
export function subjectOf(input: string | undefined): string {
  const args = argumentsOf(input);
  return TELLING_ARGUMENTS.flatMap((key) => args[key] || [])
    .filter((value) => typeof value === "string")
    .join(" ");
}
