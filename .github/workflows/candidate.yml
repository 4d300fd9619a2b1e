# Runs a project's gate on exactly the commit that `shepherd ci-candidate` admits.
# Other projects call it as gate.yml and edit.yml do; see docs/ci-candidate.md.
name: Candidate

on:
  workflow_call:
    inputs:
      gate:
        description: The Bash commands that test the candidate
        type: string
        required: true
      shepherd-repository:
        description: The repository to build Shepherd from, as OWNER/NAME
        type: string
        required: true
      shepherd-ref:
        description: Its commit. Only Shepherd's own repository may leave this out
        type: string
        default: ""
      policy:
        description: The path of a policy file, or `trunk`. By default, the default policy applies
        type: string
        default: ""
      key:
        description: Tells apart several calls in one workflow, which would cancel each other
        type: string
        default: ""
      runner:
        description: A runner that has rustup, and Git 2.45 or later
        type: string
        default: ubuntu-24.04

permissions:
  contents: read

# A dispatch runs on the policy's ref, which says nothing of its candidate.
concurrency:
  group: >-
    candidate:${{ github.workflow }}:${{ inputs.key }}:${{ inputs.runner }}:${{
      github.event_name == 'repository_dispatch' && format('{0}:{1}:{2}:{3}',
        github.event.client_payload.ref, github.event.client_payload.sha,
        github.event.client_payload.target, github.event.client_payload.target_sha)
      || github.event_name == 'workflow_dispatch' && format('{0}:{1}:{2}:{3}',
        github.event.inputs.ref, github.event.inputs.sha,
        github.event.inputs.target, github.event.inputs.target_sha)
      || github.ref }}
  cancel-in-progress: true

jobs:
  # One job with no condition, because a gate that was skipped would count as a passed check.
  # GitHub puts a dispatch's check on the policy's commit, so it must not pass for that one's own.
  candidate:
    name: ${{ endsWith(github.event_name, '_dispatch') && 'dispatched candidate' || 'candidate' }}
    runs-on: ${{ inputs.runner }}
    env:
      # Never from the payload: a dispatched candidate cannot choose the policy that judges it.
      POLICY_REVISION: >-
        ${{ github.event_name == 'repository_dispatch'
        && format('refs/heads/{0}', github.event.repository.default_branch)
        || github.event_name == 'workflow_dispatch' && github.workflow_sha
        || github.sha }}
    steps:
      - name: Check out the policy
        uses: actions/checkout@v5
        with:
          ref: ${{ env.POLICY_REVISION }}
          path: policy
          persist-credentials: false
      - name: Check out Shepherd
        uses: actions/checkout@v5
        with:
          repository: ${{ inputs.shepherd-repository }}
          ref: ${{ inputs.shepherd-ref || env.POLICY_REVISION }}
          path: shepherd
          persist-credentials: false
      - name: Build Shepherd
        env:
          RUSTUP_TOOLCHAIN: 1.95.0
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          cargo install --locked --debug --path shepherd/crates/shepherd --root "$RUNNER_TEMP"
      - name: Preflight
        id: preflight
        env:
          GITHUB_TOKEN: ${{ github.token }}
          POLICY: ${{ inputs.policy }}
        run: |
          if [ "$POLICY" != trunk ]; then POLICY=${POLICY:+policy/$POLICY}; fi
          "$RUNNER_TEMP/bin/shepherd" ci-candidate ${POLICY:+--policy "$POLICY"}
      - name: Check out the candidate
        uses: actions/checkout@v5
        with:
          ref: ${{ steps.preflight.outputs.checkout_sha }}
          path: candidate
          persist-credentials: false
      # This stays last. The candidate's code can rewrite whatever a later step would run.
      - name: Gate
        working-directory: candidate
        env:
          GATE: ${{ inputs.gate }}
          TREE: ${{ steps.preflight.outputs.candidate_tree }}
        run: |
          test "$(git rev-parse 'HEAD^{tree}')" = "$TREE"
          bash -eo pipefail -c "$GATE"
