# A tag such as v0.1.0 makes a release. A run by hand only builds the archives.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  archives:
    runs-on: ubuntu-24.04
    container: rust:1.95.0-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - if: github.ref_type == 'tag'
        run: mkdir -p target/dist && .ci/release-notes "$GITHUB_REF_NAME" >target/dist/notes.md
      - run: .ci/release
      - uses: actions/upload-artifact@v7
        with:
          name: archives
          path: target/dist
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: archives
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: archives
      - run: gh release create "$GITHUB_REF_NAME" granule-* SHA256SUMS --verify-tag --title "Granule ${GITHUB_REF_NAME#v}" --notes-file notes.md
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
