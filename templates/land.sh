#!/bin/sh
# A landing planned by `shepherd land`. Only its last command moves a branch.
(
set -eu
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_NAMESPACE
common={{ common_dir }}
repo() { git --no-replace-objects --git-dir "$common" "$@"; }
stop() { printf 'nothing landed: %s\n' "$1" >&2; exit 1; }
unmoved() { [ "$(repo show-ref --verify --hash "$1")" = "$2" ] || stop "$1 has moved"; }
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
{%- if is_old_git %}
# This Git takes a merge's attributes from the folder that it runs in.
apart() {
	GIT_INDEX_FILE=$scratch/$tip.index repo -C "$scratch/$tip" --work-tree . -c core.hooksPath=/dev/null \
		-c core.splitIndex=false -c core.sparseCheckout=false -c core.fsmonitor=false "$@"
}
merge_tree() {
	mkdir "$scratch/$tip" && apart read-tree "$tip" &&
		apart ls-files -z -- ':(glob)**/.gitattributes' | apart checkout-index -z --stdin &&
		apart merge-tree --write-tree "$tip" "$1"
}
{%- else %}
merge_tree() { repo --attr-source "$tip" merge-tree --write-tree "$tip" "$1"; }
{%- endif %}
merge() {
	tree=$(merge_tree "$1") || tree=
	[ "$tree" = "$2" ] || stop "merging $1 does not give the planned tree"
	tip=$(repo commit-tree $sign -p "$tip" -p "$1" -m "$3" "$tree") || stop "cannot commit"
}
target={{ target }}
start={{ start }}

# The gate: everything is where it was when this was planned.
unmoved "$target" "$start"
{%- for lane in lanes %}
{%- if lane.branch %}
unmoved {{ lane.branch }} {{ lane.head }}
{%- else %}
[ "$(git -C {{ lane.worktree }} rev-parse HEAD)" = {{ lane.head }} ] ||
	stop {{ lane.worktree }}" has moved"
{%- endif %}
{%- endfor %}
{%- if checkout %}
checkout={{ checkout }}
[ "$(git -C "$checkout" symbolic-ref -q HEAD)" = "$target" ] || stop "$checkout has left $target"
# An index with no stat data makes Git read every file, so that no edit is overwritten unseen.
fresh() {
	GIT_INDEX_FILE=$scratch/index git -C "$checkout" -c core.hooksPath=/dev/null \
		-c core.splitIndex=false -c core.ignoreStat=false -c core.fsmonitor=false \
		-c core.sparseCheckout=false -c index.sparse=false "$@"
}
fresh read-tree "$start" && fresh update-index --ignore-missing --refresh >&2 || stop "$checkout has changes"
{%- else %}
case $(repo for-each-ref --format='%(worktreepath)' "$target") in
{% if is_bare %}"$common" | {% endif %}"") ;;
*) stop "$target is now checked out" ;;
esac
! grep -qsxF "$target" "$common"/rebase-*/head-name "$common"/worktrees/*/rebase-*/head-name ||
	stop "$target is being rebased"
{%- endif %}

# The merges: each lane's commit, and the tree that it must give.
tip=$start
sign=
[ "$(repo config --type=bool --default=false commit.gpgSign)" = false ] || sign=-S
{%- for merge in merges %}
merge {{ merge.head }} {{ merge.tree }} \
	{{ merge.message }}
{%- endfor %}

{% if checkout -%}
# The branch's own merge options could turn this fast-forward into something else.
NONE= git -C "$checkout" --config-env "branch.${target#refs/heads/}.mergeOptions=NONE" \
	merge --ff-only --strategy=ort --no-autostash --no-overwrite-ignore "$tip"
{%- else -%}
repo update-ref -m 'shepherd land' "$target" "$tip" "$start"
{%- endif %}
)
