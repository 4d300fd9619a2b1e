# Edits of a pull request. They cannot share gate.yml: a required check is judged by a workflow's
# latest run, where a missing job is pending and a skipped one has passed.
name: Edit
run-name: ${{ github.event.changes.base && 'Base changed' || 'Title or description edited' }}

on:
  pull_request:
    types: [edited]

permissions:
  contents: read

jobs:
  metadata:
    name: metadata only, nothing tested
    if: ${{ !github.event.changes.base }}
    runs-on: ubuntu-24.04
    permissions:
      actions: read
    outputs:
      keeps-verdict: ${{ steps.earlier.outputs.keeps-verdict }}
    steps:
      # This run would hide such a one, and bring back the verdict on the old base.
      - name: Look for a change of base at this head
        id: earlier
        env:
          GH_TOKEN: ${{ github.token }}
          GH_ENTERPRISE_TOKEN: ${{ github.token }}
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        run: |
          export GH_HOST=${GITHUB_SERVER_URL#https://}
          runs=$(gh api --paginate "repos/$GITHUB_REPOSITORY/actions/runs?head_sha=$HEAD_SHA" \
            --jq '.workflow_runs[] | select(.display_title == "Base changed") | .id')
          if [ -z "$runs" ]; then echo keeps-verdict=true >>"$GITHUB_OUTPUT"; fi

  # The same job as in gate.yml. Skipped, it reports as `gate`, which is not the required check.
  gate:
    needs: metadata
    if: ${{ !cancelled() && needs.metadata.outputs.keeps-verdict != 'true' }}
    uses: ./.github/workflows/candidate.yml
    with:
      shepherd-repository: ${{ github.repository }}
      policy: trunk
      gate: |
        sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
        cargo +1.95.0 test --locked
