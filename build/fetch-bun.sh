#!/bin/sh
# Usage: fetch-bun.sh PLATFORM VERSION FOLDER [flags for `bun add`]
# Takes Bun from the npm registry, and leaves it as FOLDER/bun.
set -eu
package=@oven/bun-$1
version=$2
folder=$3
shift 3

mkdir -p "$folder"
work=$(mktemp -d "$folder/fetch.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
cd "$work"
echo '{}' >package.json
if command -v bun >/dev/null 2>&1; then
  bun add "$@" "$package@$version" >&2
elif command -v npm >/dev/null 2>&1; then
  npm install --no-audit --no-fund "$package@$version" >&2
else
  echo "Building needs Bun or npm. Install either, then run this again." >&2
  exit 1
fi
# By rename, so that an interrupted download is never taken for a whole one.
cp "node_modules/$package/bin/bun" bun
chmod 755 bun
mv -f bun "$folder/bun"
