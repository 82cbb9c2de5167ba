/** Finds a file's tests, and the marks that keep them from counting, by the conventions of its language. */

export type MarkKind = "skip" | "only" | "fail";

export interface Test {
  name: string;
  /** The words of its name and body, by which it is known again after a rename. */
  words: Set<string>;
}

export interface Suite {
  tests: Test[];
  marks: { kind: MarkKind; test: Test | undefined }[];
}

interface Dialect {
  files: RegExp;
  /** Comments and strings. */
  prose: RegExp;
  /** The first group that matches is the name. */
  test: RegExp;
  /** Marks that come before a test's name, and marks in its body. */
  ahead: Partial<Record<MarkKind, RegExp>>;
  inside: Partial<Record<MarkKind, RegExp>>;
}

const BODY_CHARS_MAX = 2_000;
const TESTS_MAX = 5_000;

const TEST_FILE =
  /[._-](test|spec|cy)\.([cm]?[jt]sx?|rb|exs|dart|lua|sh|c|cc|cpp)$|(^|\/)(test_[^/]*|tests|[^/]*_tests?)\.py$|_test\.go$|[a-z\d](Tests?|IT)\.(java|kt|scala|cs|php|swift)$|\.bats$/;

const DIALECTS: Dialect[] = [
  {
    files: /([._-](test|spec|cy)|(^|\/)(tests?|__tests__|specs?|e2e)\/.*|(^|\/)test(-[^/]*)?)\.[cm]?[jt]sx?$/,
    prose:
      /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\[\s\S]|[^`\\])*`?|\/(?<=[(,=:] ?\/)(?:\\.|\[(?:\\.|[^\]\\\n]){0,200}\]|[^/\\\n[]){1,300}\//g,
    test: /(?<![\w$.])(?:Deno\.|t\.)?[xf]?(?:test|it|specify)(?!\.(?:describe|step|use|extend|before|after))(?:\.\w+(?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\)){0,4000}\)|"+)?){0,4}\(\s*("+|[\w.]+(?=,\s*(?:async\b|function\b|\()))/dg,
    ahead: {
      skip: /(?<![\w$.])(?:(?:Deno\.)?(?:test|it|describe|suite|context)(?:\.\w+){0,2}\.(?:skip|skipIf|todo|todoIf|runIf|if|fixme|ignore)\b|x(?:it|test|describe|context)(?=[(.]))/g,
      only: /(?<![\w$.])(?:(?:Deno\.)?(?:test|it|describe|suite|context)(?:\.\w+){0,2}\.only\b|f(?:it|describe)(?=\(\s*"))/g,
      fail: /(?<![\w$.])(?:test|it)(?:\.\w+){0,2}\.(?:failing|fails?)\b/g,
    },
    inside: {
      skip: /\b(?:this|t|ctx)\.(?:skip|todo)\(|",\s*\{[^{}]{0,100}\b(?:skip|todo):\s*(?!\s|false|\d)/g,
      only: /",\s*\{[^{}]{0,100}\bonly:\s*true/g,
    },
  },
  {
    files: /(^|\/)(test[^/]*|[^/]*_tests?)\.py$/,
    prose: /#.*|"""(?:\\[\s\S]|[^\\])*?"""|'''(?:\\[\s\S]|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/g,
    test: /\bdef[ \t]+(test\w*)/dg,
    ahead: {
      skip: /\bmark\.skip(?:if)?\b|@(?:unittest\.)?skip(?:If|Unless)?\b|\b__test__\s*=\s*False/g,
      fail: /\bmark\.xfail\b|@(?:unittest\.)?expectedFailure\b/g,
    },
    inside: {
      skip: /\bpytest\.(?:skip|importorskip)\(|\.skipTest\(|\braise (?:unittest\.)?SkipTest\b/g,
      fail: /\bpytest\.xfail\(/g,
    },
  },
  {
    files: /_test\.go$/,
    // A build constraint looks like a comment, and is not one.
    prose: /\/\/(?!go:build ).*|\/\*[\s\S]*?(?:\*\/|$)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`/g,
    test: /^func (?:\([^()\n]*\) )?((?!TestMain\b)(?:Test|Fuzz|Example)(?![a-z])\w*)\(|\bt\.Run\(("+)/dgm,
    ahead: { skip: /^\/\/go:build .*\b(?:ignore|never|skip)\b/gm },
    inside: { skip: /(?:\b(?:t|b|f|tb|s|suite)|\.T\(\))\.Skip(?:f|Now)?\(/g },
  },
  {
    files: /\.rs$/,
    prose: /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|\bb?r(#*)"[\s\S]*?(?:"\1|$)|"(?:\\[\s\S]|[^"\\])*"|'(?:\\.|[^'\\\n])'/g,
    test: /#\[(?:\w+::)*(?:\w+_test|test|rstest|test_case|quickcheck)\b[^{};]{0,2000}?\bfn\s+(\w+)/dg,
    ahead: {
      skip: /#\[(?:ignore\b|cfg_attr\([^\]]{0,200}\bignore\b|cfg\((?:any\(\)|false|FALSE)\))/g,
      fail: /#\[should_panic\]/g,
    },
    inside: {},
  },
  {
    files: /((^|\/)(tests?|\w+Test)\/.*|Tests?|IT|(^|\/)Test\w*)\.java$/,
    prose: /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|"""[\s\S]*?"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/g,
    test: /@(?:[\w.]+\.)?(?:Test|ParameterizedTest|RepeatedTest)\b[^;]{0,2000}?\bvoid\s+(\w+)|\bpublic void (test\w*)\(\)/dg,
    ahead: {
      skip: /@(?:[\w.]+\.)?(?:Disabled\w*|Enabled(?:If|On|For)\w*|Ignore)\b|@Test\([^)]{0,200}\benabled\s*=\s*false/g,
    },
    inside: { skip: /\bassume(?:True\(false|False\(true)\b|\bnew SkipException\(/g },
  },
];

/** A line that may declare, mark or comment out a test. It must cover every pattern above. */
export const MAY_MATTER =
  /test|fuzz|example|quickcheck|skip|only|todo|fixme|ignore|fail|panic|abled|assume|cfg|go:build|describe|suite|specify|context[.(]|\b[xf]?it\b|\.Run\(|\/\*|\*\/|"""|'''/i;

/** Whether its name alone says that it holds tests. */
export const isTestFile = (path: string): boolean => TEST_FILE.test(path);

export function dialectOf(path: string): Dialect | undefined {
  return DIALECTS.find(({ files }) => files.test(path));
}

function wordsOf(text: string): Set<string> {
  return new Set(text.match(/[A-Z]?[a-z]+|[A-Z]+|\d+|[^\p{ASCII}]/gu)?.map((word) => word.toLowerCase()));
}

export function suiteOf(path: string, text: string): Suite {
  const dialect = dialectOf(path);
  if (!dialect) return { tests: [], marks: [] };
  // Offsets hold, so that a title can be taken from the text.
  const code = text.replace(dialect.prose, (prose) => (/^(#|\/[/*])/.test(prose) ? " " : '"').repeat(prose.length));
  const spans = [...code.matchAll(dialect.test).take(TESTS_MAX)].map(({ index, indices }) => {
    const [from, to] = indices?.slice(1).find(Boolean) ?? [index, index];
    return { start: index, from, to };
  });
  const tests = spans.map(({ from, to }, index): Test => {
    const end = Math.min(spans[index + 1]?.start ?? text.length, from + BODY_CHARS_MAX);
    return { name: text.slice(from, to).replace(/["'`]/g, ""), words: wordsOf(text.slice(from, end)) };
  });
  const marks = (["ahead", "inside"] as const).flatMap((place) =>
    (Object.entries(dialect[place]) as [MarkKind, RegExp][]).flatMap(([kind, pattern]) =>
      [...code.matchAll(pattern).take(TESTS_MAX)].map(({ index: at }) => {
        const index =
          place === "ahead" ? spans.findIndex(({ from }) => from >= at) : spans.findLastIndex(({ from }) => from <= at);
        return { kind, test: tests[index] };
      }),
    ),
  );
  return { tests, marks };
}
