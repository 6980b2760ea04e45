#!/bin/sh
# Builds ntfy-bus, installs it in ~/.local/bin, and runs `ntfy-bus setup` with this script's flags.
set -eu
root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
users_path=$PATH
. "$root/build/toolchain.sh"

bin=$HOME/.local/bin
mkdir -p "$bin"
(cd "$root" && bun build/index.ts "$bin/ntfy-bus")

PATH=$users_path
case ":$PATH:" in
  *":$bin:"*) ;;
  *) echo "$bin is not on your PATH. Add this to your shell's profile: export PATH=\"\$HOME/.local/bin:\$PATH\"" >&2 ;;
esac
exec "$bin/ntfy-bus" setup "$@"
