#!/usr/bin/env bash
# Adds the seeds that Git and Shepherd write themselves, so that none falls behind its format.
# Usage: sow.sh SHEPHERD SEEDS WORK, all absolute. The folder WORK is created.
set -euo pipefail
shepherd=$1 seeds=$2 work=$3

mkdir -p "$work" "$seeds"/{git-answers,git-index,git-streams,memory,receipt,snapshot-manifest}
unset "${!GIT_@}" XDG_CONFIG_HOME
export HOME=$work SHEPHERD_HOME=$work/state GIT_CONFIG_NOSYSTEM=1
git config --global user.name Fuzzer
git config --global user.email fuzzer@example.invalid

for hash in sha256 sha1; do
	git init -q -b main --object-format=$hash "$work/$hash"
	cd "$work/$hash"
	mkdir src
	for name in a bb src/c src/d; do echo $name >$name; done
	ln -s a link
	git add .
	git commit -qm First
	git switch -qc topic
	git commit -qm Second --allow-empty
	git update-index --assume-unchanged a
	git update-index --skip-worktree bb
	echo staged | tee staged src/c >untracked
	git add staged
	cp .git/index "$seeds/git-index/$hash"
done

for query in 'ls-files -z -v --stage' 'ls-tree -z -r HEAD' 'worktree list --porcelain -z' \
	'diff-tree -z -r --root --no-commit-id main' 'log -z -1 --format=%H%x20%s'; do
	# shellcheck disable=SC2086 # Each query is several words.
	{ printf '\a' && git $query; } >"$seeds/git-streams/${query%% *}"
done
printf '%s\0' "$(git rev-parse 'HEAD^{commit}' --symbolic-full-name HEAD --)" \
	"$(git cat-file --batch-check <<<HEAD)" >"$seeds/git-answers/short"
git log -z --format='%H %B' --raw --numstat >"$seeds/git-answers/log"

"$shepherd" verify -- true >/dev/null
"$shepherd" snapshot save >/dev/null
"$shepherd" status >/dev/null
cd "$SHEPHERD_HOME"
grep -rl '"shepherd.receipt.v' . | xargs -I{} cp {} "$seeds/receipt"
grep -rlE '"(checkouts|histories)"' snapshots | xargs -I{} cp {} "$seeds/snapshot-manifest"
# Without the header line and the checksum, which no changed input would pass.
tail -n +2 memory/*/lanes/*/* | head -c -4 >"$seeds/memory/table"
