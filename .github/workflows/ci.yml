name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
    inputs:
      gpu:
        description: Also test on a self-hosted runner with the label "gpu"
        type: boolean

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  cpu:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      image: python:3.11-bookworm # Debian, since Ubuntu's Chromium is a snap
      # The tests leave orphans for init to reap, and mount a small disk to fill.
      options: --init --cap-add SYS_ADMIN --security-opt apparmor=unconfined --shm-size 1g
    steps:
      - uses: actions/checkout@v5
      - run: .ci/run

  gpu:
    if: inputs.gpu
    runs-on: [self-hosted, gpu]
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - run: .ci/run --require-gpu
