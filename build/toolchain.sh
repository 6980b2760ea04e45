# Sourced by the other scripts, with $root set. Puts the pinned Bun first on PATH and installs the dependencies.

bun_version=$(sed -n 's/.*"packageManager": "bun@\([^"]*\)".*/\1/p' "$root/package.json")
toolchain=$root/.cache/bun-$bun_version

has_pinned_bun() { [ "$(bun --version 2>/dev/null)" = "$bun_version" ]; }

fetch_bun() {
  platform=$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m | sed 's/x86_64/x64/; s/arm64/aarch64/')
  package=@oven/bun-$platform
  mkdir -p "$toolchain"
  echo '{}' >"$toolchain/package.json"
  if command -v bun >/dev/null 2>&1; then
    (cd "$toolchain" && bun add "$package@$bun_version") >&2
  elif command -v npm >/dev/null 2>&1; then
    (cd "$toolchain" && npm install --no-audit --no-fund "$package@$bun_version") >&2
  else
    echo "Building needs Bun or npm. Install either, then run this again." >&2
    exit 1
  fi
  ln -sf "node_modules/$package/bin/bun" "$toolchain/bun"
}

if ! has_pinned_bun; then
  [ -x "$toolchain/bun" ] || fetch_bun
  PATH=$toolchain:$PATH
  export PATH
fi

(cd "$root" && bun install --frozen-lockfile --silent) >&2
