name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # The release's Linux binaries have code that no other target compiles.
  musl:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: rustup target add x86_64-unknown-linux-musl
      - run: cargo run --locked --target x86_64-unknown-linux-musl -- version

  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          path: kb-rs
      # The tests read other projects' data from ../shared, which this repository does not hold.
      - uses: actions/checkout@v5
        with:
          repository: kubernetes/api
          ref: v0.36.0
          path: upstream/api
      - uses: actions/checkout@v5
        with:
          repository: cert-manager/cert-manager
          ref: v1.19.0
          path: upstream/cert-manager
      - name: Lay out the outside data
        run: |
          mkdir -p shared/api-fixtures shared/crds
          cp upstream/api/testdata/HEAD/*.json shared/api-fixtures/
          cp upstream/cert-manager/deploy/crds/cert-manager.io_{certificates,issuers}.yaml shared/crds/
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - uses: mamba-org/setup-micromamba@v2
      - uses: Swatinem/rust-cache@v2
        with:
          workspaces: kb-rs
      - run: bash kb-rs/.ci/run
        env:
          # These are chosen and edited sets, which no checkout gives.
          SHARED_MAY_LACK: manifests pod-security go-projects
