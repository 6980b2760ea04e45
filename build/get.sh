#!/bin/sh
# Downloads a release of ntfy-bus, checks it, installs it in ~/.local/bin, and runs `ntfy-bus setup`.
# It is published on its own, so it uses no other file.
set -eu

fail() {
  echo "$1" >&2
  exit "${2:-1}"
}

has() { command -v "$1" >/dev/null 2>&1; }

download() {
  if has curl; then
    curl -fsSL --connect-timeout 30 -o "$work/$1" "$base/$1"
  elif has wget; then
    wget -q -T 30 -O "$work/$1" "$base/$1"
  else
    fail "Downloading needs curl or wget. Install either, then run this again."
  fi || fail "Could not download $1. Check that the base URL is the folder that holds it."
}

sha256() {
  if has sha256sum; then
    sha256sum
  elif has shasum; then
    shasum -a 256
  else
    fail "Checking the download needs sha256sum or shasum. Install either, then run this again."
  fi
}

case ${1:-} in
  [a-z]*://*) base=${1%/} ;;
  *) fail "Usage: sh get.sh BASE_URL [setup flags], where BASE_URL/SHA256SUMS exists." 2 ;;
esac
shift

from_source="Run \`sh build/install.sh\` in a clone of ntfy-bus instead."
machine="$(uname -s) $(uname -m)"
case $machine in
  "Linux x86_64") name=ntfy-bus-linux-x64 ;;
  "Linux aarch64" | "Linux arm64") name=ntfy-bus-linux-arm64 ;;
  "Darwin x86_64") name=ntfy-bus-darwin-x64 ;;
  "Darwin arm64") name=ntfy-bus-darwin-arm64 ;;
  *) fail "There is no binary for $machine. Use Linux or macOS, on x64 or arm64." ;;
esac

bin=$HOME/.local/bin
[ ! -d "$bin/ntfy-bus" ] || fail "$bin/ntfy-bus is a folder. Move it away, then run this again."
mkdir -p "$bin"
# Beside the target, so that the move is a rename and running copies hand over.
work=$(mktemp -d "$bin/.ntfy-bus.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

download SHA256SUMS
expected=$(sed -n "s/^\([0-9a-f]\{64\}\) [ *]$name\$/\1/p" "$work/SHA256SUMS")
[ -n "$expected" ] || fail "SHA256SUMS does not list $name. Check the base URL."
download "$name"
actual=$(sha256 <"$work/$name")
[ "${actual%% *}" = "$expected" ] || fail "$name does not match its checksum, so nothing was installed. Try again."
chmod 755 "$work/$name"
version=$("$work/$name" --version) || fail "$name does not run here, so nothing was installed. $from_source"
mv -f "$work/$name" "$bin/ntfy-bus"
rm -rf "$work"
echo "Installed ntfy-bus $version as $bin/ntfy-bus"

case ":$PATH:" in
  *":$bin:"*) ;;
  *) echo "$bin is not on your PATH. Add this to your shell's profile: export PATH=\"\$HOME/.local/bin:\$PATH\"" >&2 ;;
esac
exec "$bin/ntfy-bus" setup "$@"
