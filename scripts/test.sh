#!/bin/sh
# Runs the tests (all, or those whose paths are given) and ends with one line of totals.
cd "$(dirname "$0")/.." || exit 1
report=$(mktemp)
trap 'rm -f "$report"' EXIT
if [ $# -eq 0 ]; then
  # The binary starts in a fraction of the time that the sources take.
  if [ -z "${DIVISI_BIN:-}" ]; then
    export DIVISI_BIN="$PWD/dist/test/divisi"
    sh bin/bun scripts/compile.ts "$DIVISI_BIN" || exit 1
  fi
  set -- --parallel ./test
fi
sh bin/bun test --timeout 120000 --reporter=junit --reporter-outfile="$report" "$@"
status=$?
total() { sed -n "s/^<testsuites.* $1=\"\([0-9]*\)\".*/\1/p" "$report"; }
tests=$(total tests) failed=$(total failures) skipped=$(total skipped)
echo "$((${tests:-0} - ${failed:-0} - ${skipped:-0})) passed, ${failed:-0} failed, ${skipped:-0} skipped"
exit $status
