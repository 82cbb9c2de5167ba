import { expect, test } from "bun:test";
import { ImportResolver } from "../../src/atlas/imports/resolve.ts";
import { languageOf } from "../../src/atlas/parse/languages.ts";

type Resolve = (from: string, written: string, ...names: string[]) => string;

function repository(paths: string, texts: Record<string, string> = {}): Resolve {
  const resolver = new ImportResolver([...paths.split(/\s+/), ...Object.keys(texts)], (path) => texts[path]);
  return (from, written, ...names) =>
    resolver
      .resolve(from, languageOf(from)!, names.length > 0 ? { from: written, names } : { from: written })
      .join(" ");
}

test("JavaScript: relative paths", () => {
  const resolve = repository(
    "index.js src/a.ts src/b.tsx src/c.js src/c.ts src/d.mts src/ui.ts src/ui/index.ts data.json",
  );
  expect(resolve("src/x.ts", "./a.js")).toBe("src/a.ts");
  expect(resolve("src/x.ts", "./b")).toBe("src/b.tsx");
  expect(resolve("src/x.ts", "./c.js")).toBe("src/c.js");
  expect(resolve("src/x.ts", "./d.mjs")).toBe("src/d.mts");
  expect(resolve("src/x.ts", "../data.json?raw")).toBe("data.json");
  expect(resolve("src/ui/x.ts", ".")).toBe("src/ui/index.ts");
  expect(resolve("src/x.ts", "..")).toBe("index.js");
  expect(resolve("src/x.ts", "../../index.js")).toBe("");
  expect(resolve("src/x.ts", "a")).toBe("");
});

test("JavaScript: tsconfig paths and workspace packages", () => {
  const resolve = repository(
    "web/src/a.ts shared/b.ts pkg/core/src/index.ts pkg/core/src/sub/x.ts pkg/events/index.js",
    {
      "tsconfig.base.json":
        '{ /* why */ "compilerOptions": { "baseUrl": ".", "paths": { "@/*": ["no/*", "web/src/*"], } } }',
      "web/tsconfig.json": '{ "extends": "../tsconfig.base" }',
      "pkg/core/package.json": JSON.stringify({
        name: "@org/core",
        exports: { ".": { import: "./dist/index.js" }, "./more/*": "./dist/sub/*.js" },
        imports: { "#x": "./src/sub/x.ts" },
      }),
      "pkg/events/package.json": '{ "name": "events" }',
    },
  );
  expect(resolve("web/m.ts", "@/a")).toBe("web/src/a.ts");
  expect(resolve("web/m.ts", "shared/b")).toBe("shared/b.ts");
  expect(resolve("m.ts", "@/a")).toBe("");
  expect(resolve("web/m.ts", "@org/core")).toBe("pkg/core/src/index.ts");
  expect(resolve("web/m.ts", "@org/core/more/x")).toBe("pkg/core/src/sub/x.ts");
  expect(resolve("pkg/core/src/index.ts", "#x")).toBe("pkg/core/src/sub/x.ts");
  expect(resolve("web/m.ts", "events")).toBe("");
});

test("JavaScript: broken and circular manifests", () => {
  const resolve = repository("a/x.ts", {
    "tsconfig.json":
      '{ "extends": ["./tsconfig.json", 3], "compilerOptions": { "paths": { "*": null }, "baseUrl": 1 } }',
    "package.json": "[".repeat(100_000),
    "a/package.json": '{ "name": "a", "main": 5, "exports": null',
  });
  expect(resolve("m.ts", "constructor")).toBe("");
  expect(resolve("m.ts", "a/x")).toBe("a/x.ts");
});

test("Python", () => {
  const resolve = repository(`src/app/__init__.py src/app/types.py src/app/db/__init__.py src/app/db/rows.py
    tests/helpers.py services/mail/mailer/__init__.py spaced/part.py`);
  expect(resolve("tests/t.py", "app.db.rows")).toBe("src/app/db/rows.py");
  expect(resolve("tests/t.py", "app.db", "rows", "connect")).toBe("src/app/db/rows.py src/app/db/__init__.py");
  expect(resolve("tests/t.py", "helpers")).toBe("tests/helpers.py");
  expect(resolve("tests/t.py", "mailer")).toBe("services/mail/mailer/__init__.py");
  expect(resolve("tests/t.py", "spaced", "part")).toBe("spaced/part.py");
  expect(resolve("src/app/db/rows.py", "..types", "Id")).toBe("src/app/types.py");
  expect(resolve("src/app/db/rows.py", "..", "types")).toBe("src/app/types.py");
  expect(resolve("src/app/db/rows.py", ".")).toBe("src/app/db/__init__.py");
  expect(resolve("src/app/__init__.py", "types")).toBe("");
  expect(resolve("tests/t.py", ".....helpers")).toBe("");
});

test("Go", () => {
  const resolve = repository(
    "root.go db/a.go db/b.go db/a_test.go db/sub/c.go tools/gen/g.go vendor/x.org/y/y.go fmt/f.go",
    {
      "go.mod": "// why\nmodule example.com/m\r\n",
      "tools/go.mod": 'module "example.com/tools/v2"',
    },
  );
  expect(resolve("cmd/m.go", "example.com/m/db")).toBe("db/a.go db/b.go");
  expect(resolve("cmd/m.go", "example.com/m")).toBe("root.go");
  expect(resolve("cmd/m.go", "example.com/tools/v2/gen")).toBe("tools/gen/g.go");
  expect(resolve("cmd/m.go", "x.org/y")).toBe("vendor/x.org/y/y.go");
  expect(resolve("cmd/m.go", "fmt")).toBe("");
});

test("Rust", () => {
  const resolve = repository(
    `core/src/lib.rs core/src/net.rs core/src/net/tcp.rs core/src/io/mod.rs core/src/io/read.rs core/tests/it.rs
    core/tests/common/mod.rs cli/src/main.rs cli/src/args.rs`,
    { "core/Cargo.toml": '[package]\nname = "my-core"\n[[bin]]\nname = "other"', "cli/Cargo.toml": "[package" },
  );
  expect(resolve("core/src/net.rs", "self::tcp")).toBe("core/src/net/tcp.rs");
  expect(resolve("core/src/net.rs", "tcp::Stream")).toBe("core/src/net/tcp.rs");
  expect(resolve("core/src/net/tcp.rs", "crate::io", "self", "read")).toBe("core/src/io/mod.rs core/src/io/read.rs");
  expect(resolve("core/src/net/tcp.rs", "super::Socket")).toBe("core/src/net.rs");
  expect(resolve("core/src/net/tcp.rs", "super::super::Error")).toBe("core/src/lib.rs");
  expect(resolve("core/src/io/mod.rs", "super::net")).toBe("core/src/net.rs");
  expect(resolve("core/tests/it.rs", "self::common")).toBe("core/tests/common/mod.rs");
  expect(resolve("cli/src/args.rs", "my_core::net::tcp::Stream")).toBe("core/src/net/tcp.rs");
  expect(resolve("cli/src/args.rs", "crate::Options")).toBe("cli/src/main.rs");
  expect(resolve("cli/src/args.rs", "std::io")).toBe("");
  expect(resolve("cli/src/args.rs", "self::Own")).toBe("");
});

test("Java", () => {
  const main = "m/src/main/java/org/x";
  const resolve = repository(`${main}/A.java ${main}/List.java ${main}/y/C.java m/src/test/java/org/x/ATest.java`);
  expect(resolve("M.java", "org.x.A")).toBe(`${main}/A.java`);
  expect(resolve("M.java", "org.x.A.Inner.member")).toBe(`${main}/A.java`);
  expect(resolve("M.java", "org.x.A.*")).toBe(`${main}/A.java`);
  expect(resolve("M.java", "org.x.*")).toBe(`${main}/A.java ${main}/List.java`);
  expect(resolve("M.java", "java.util.List")).toBe("");
});

test("C", () => {
  const resolve = repository(`include/sys/fs.h include/uapi/sys/fs.h tools/include/sys/fs.h arch/a/include/asm/io.h
    arch/b/include/asm/io.h fs/util.h net/util.h net/core/time.h lib/only.h scripts/string`);
  expect(resolve("fs/open.c", "util.h")).toBe("fs/util.h");
  expect(resolve("net/core/sock.c", "util.h")).toBe("net/util.h");
  expect(resolve("fs/open.c", "../net/util.h")).toBe("net/util.h");
  expect(resolve("fs/open.c", "sys/fs.h")).toBe("include/sys/fs.h");
  expect(resolve("tools/perf/top.c", "sys/fs.h")).toBe("tools/include/sys/fs.h");
  expect(resolve("arch/b/mm/init.c", "asm/io.h")).toBe("arch/b/include/asm/io.h");
  expect(resolve("fs/open.c", "only.h")).toBe("lib/only.h");
  expect(resolve("net/core/sock.c", "time.h")).toBe("net/core/time.h");
  expect(resolve("fs/open.c", "time.h")).toBe("");
  expect(resolve("scripts/a.cpp", "string")).toBe("");
  expect(resolve("mm/page.c", "util.h")).toBe("");
});
