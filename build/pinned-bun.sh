# Sourced with $root and $cache set. Puts the pinned Bun first on PATH, fetching it into $cache if need be.

bun_version=$(sed -n 's/.*"packageManager": "bun@\([^"]*\)".*/\1/p' "$root/package.json")
toolchain=$cache/bun-$bun_version

if [ "$(bun --version 2>/dev/null)" != "$bun_version" ]; then
  platform=$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m | sed 's/x86_64/x64/; s/arm64/aarch64/')
  [ -x "$toolchain/bun" ] || sh "$root/build/fetch-bun.sh" "$platform" "$bun_version" "$toolchain"
  PATH=$toolchain:$PATH
  export PATH
fi
