name: Gate

on:
  # Edits are left to edit.yml.
  pull_request:
    types: [opened, synchronize, reopened]
  merge_group:
  push:
    branches: [main]
  repository_dispatch:
    types: [candidate]
  workflow_dispatch:
    inputs:
      ref:
        description: The candidate's branch, as refs/heads/NAME
        required: true
      sha:
        description: Its full commit id
        required: true
      target:
        description: The branch that it is for, as refs/heads/NAME
        required: true
      target_sha:
        description: Its full commit id
        required: true

permissions:
  contents: read

jobs:
  gate:
    uses: ./.github/workflows/candidate.yml
    with:
      shepherd-repository: ${{ github.repository }}
      policy: trunk
      gate: |
        sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
        cargo +1.95.0 test --locked
