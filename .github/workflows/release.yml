# Publishes a release when a version's tag is pushed. See docs/releases.md.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

defaults:
  run:
    # Naming the shell turns on pipefail.
    shell: bash

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22
          package-manager-cache: false
      - name: Compare the tag with the version
        run: |
          version=$(node -p 'require("./package.json").version')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but package.json says $version. Change one, and tag again."
            exit 1
          fi
      - run: npm ci --ignore-scripts
      # The address names this tag, so each release's install.sh installs that release.
      - name: Build
        run: npm run release -- "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: dist/release
          compression-level: 0
          if-no-files-found: error

  # No checkout: the binary has to do without the sources and node_modules.
  smoke:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: release
          path: release
      - name: Prepare the sandbox
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install
        run: sh release/install.sh --from "file://$PWD/release" --dir bin
      - name: Verify the signature
        if: runner.os == 'macOS' && runner.arch == 'ARM64'
        run: codesign --verify --strict bin/divisi
      - name: Run
        run: |
          test "v$(bin/divisi --version)" = "$GITHUB_REF_NAME"
          bin/divisi demo --plain

  # The only job that can write, and it runs none of the project's code.
  publish:
    needs: [check, smoke]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: release
          path: release
      - name: Publish
        working-directory: release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: |
          sha256sum --check --strict SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$PRERELEASE" ./*
