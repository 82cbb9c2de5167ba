name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      # .ci/run gets the linters with it.
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      # Ubuntu blocks bubblewrap otherwise, and the sandbox's tests would skip themselves.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
