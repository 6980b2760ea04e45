#!/bin/sh
# Gets what the tests need, then runs lint, types and tests.
set -eu
root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
. "$root/build/toolchain.sh"

cd "$root"
bun run lint
bun run types
bun run test "$@"
