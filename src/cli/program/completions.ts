/** Shell completions, made from the command line's own definition. */
import type { Command, Option } from "commander";
import { shellWord } from "../../base/text.ts";

const flagsOf = ({ options }: Command): string[] => [...options.flatMap(({ long }) => long ?? []), "--help"];
const wordsOf = (command: Command): string[] => [
  ...command.commands.map((each) => each.name()),
  ...command.registeredArguments.flatMap(({ argChoices = [] }) => argChoices),
  ...flagsOf(command),
];

function withChoices(program: Command): Option[] {
  const options = [program, ...program.commands].flatMap(({ options }) =>
    options.filter(({ argChoices }) => argChoices),
  );
  return [...new Map(options.map((option) => [option.long, option])).values()];
}

/** Sets $candidates from the first word and the word before the cursor. The same in bash and zsh. */
function chooser(program: Command, first: string, previous: string): string {
  const arm = (pattern: string, words: readonly string[]): string =>
    `    ${pattern}) candidates=${shellWord(words.join(" "))} ;;`;
  return [
    "  local candidates",
    `  case ${first} in`,
    ...program.commands.map((command) => arm(command.name(), wordsOf(command))),
    arm("*", wordsOf(program)),
    "  esac",
    `  case ${previous} in`,
    ...withChoices(program).map(({ long = "", argChoices = [] }) => arm(long, argChoices)),
    "  esac",
  ].join("\n");
}

function bash(program: Command): string {
  return `_divisi() {
  local first=
  [ "$COMP_CWORD" -gt 1 ] && first=\${COMP_WORDS[1]}
${chooser(program, "$first", `\${COMP_WORDS[COMP_CWORD-1]}`)}
  COMPREPLY=($(compgen -W "$candidates" -- "\${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _divisi divisi`;
}

function zsh(program: Command): string {
  return `#compdef divisi
_divisi() {
  local first=
  (( CURRENT > 2 )) && first=$words[2]
${chooser(program, "$first", "$words[CURRENT-1]")}
  compadd -- \${=candidates} || _files
}
compdef _divisi divisi`;
}

function fish(program: Command): string {
  const optionsOf = ({ options }: Command, when: string): string[] =>
    options.map(
      ({ long = "", required, argChoices, description }) =>
        `complete -c divisi -n ${when} -l ${long.slice(2)}${argChoices ? ` -xa ${shellWord(argChoices.join(" "))}` : required ? " -r" : ""} -d ${shellWord(description)}`,
    );
  const within = (command: Command): string => shellWord(`__fish_seen_subcommand_from ${command.name()}`);
  const ofCommand = (command: Command): string[] => [
    `complete -c divisi -n __fish_use_subcommand -fa ${command.name()} -d ${shellWord(command.description())}`,
    ...optionsOf(command, within(command)),
    ...command.registeredArguments.flatMap(({ argChoices }) =>
      argChoices ? `complete -c divisi -n ${within(command)} -fa ${shellWord(argChoices.join(" "))}` : [],
    ),
  ];
  return [...optionsOf(program, "__fish_use_subcommand"), ...program.commands.flatMap(ofCommand)].join("\n");
}

export const COMPLETIONS = { bash, zsh, fish };
