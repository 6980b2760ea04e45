# Sourced by the other scripts, with $root set. Puts the pinned Bun first on PATH and installs the dependencies.

cache=$root/.cache
. "$root/build/pinned-bun.sh"

(cd "$root" && bun install --frozen-lockfile --silent) >&2
