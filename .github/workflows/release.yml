name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          # The migration tests build the released commit.
          fetch-depth: 0
      - name: Check that the tag matches the version
        run: |
          version=$(jq -r .version package.json)
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "The tag is $GITHUB_REF_NAME, but package.json says $version. Tag v$version instead." >&2
            exit 1
          fi
      - name: Build, and test the Linux x64 binary
        run: |
          export root=$PWD
          . build/toolchain.sh
          bun run release
          NTFY_BUS_BIN=$PWD/dist/ntfy-bus-linux-x64 bun run test ./test/e2e/ ./test/release/portability.test.ts
      - uses: actions/upload-artifact@v4
        with:
          name: built
          path: dist/

  macos:
    needs: build
    strategy:
      matrix:
        include:
          - { os: macos-latest, binary: ntfy-bus-darwin-arm64 }
          - { os: macos-15-intel, binary: ntfy-bus-darwin-x64 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 10
    env:
      BINARY: ${{ matrix.binary }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: built
          path: dist
      # macOS kills a binary whose signature is not valid. Signing changes the bytes, so the sums are taken again.
      - name: Sign ad hoc
        working-directory: dist
        run: |
          codesign --force --sign - "$BINARY"
          codesign --verify --strict "$BINARY"
          test "$(stat -f %z "$BINARY")" -lt 100000000
          shasum -a 256 "$BINARY" >SHA256SUMS
      - name: Install it, and pass a message
        run: |
          home=$(mktemp -d)
          clean() { env -i HOME="$home" PATH="$home/.local/bin:/usr/bin:/bin" "$@"; }
          clean sh build/get.sh "file://$PWD/dist" --agent Alice --endpoint local --no-service
          test "v$(clean ntfy-bus --version)" = "$GITHUB_REF_NAME"
          git init -q "$home/bob"
          cd "$home/bob"
          clean ntfy-bus setup --repo --agent Bob --no-service
          (cd "$home" && clean ntfy-bus send Bob gate green)
          clean ntfy-bus wait
          clean ntfy-bus inbox | grep green
      - uses: actions/upload-artifact@v4
        with:
          name: signed-${{ matrix.binary }}
          path: dist/${{ matrix.binary }}

  publish:
    needs: macos
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: built
          path: dist
      - uses: actions/download-artifact@v4
        with:
          pattern: signed-*
          merge-multiple: true
          path: signed
      - name: Publish the bytes that were tested
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          mv signed/* dist/
          (cd dist && sha256sum ntfy-bus-* >SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/* build/get.sh
