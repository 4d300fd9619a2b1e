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
	GIT_INDEX_FILE=$folder.index repo -C "$folder" --work-tree . -c core.hooksPath=/dev/null \
		-c core.splitIndex=false -c core.sparseCheckout=false -c core.fsmonitor=false "$@"
}
merge_tree() {
	folder=$(mktemp -d "$scratch/XXXXXX") && apart read-tree "$1" &&
		apart ls-files -z -- ':(glob)**/.gitattributes' | apart checkout-index -z --stdin &&
		apart merge-tree --write-tree "$1" "$2"
}
{%- else %}
merge_tree() { repo --attr-source "$1" merge-tree --write-tree "$1" "$2"; }
{%- endif %}
gives() {
	tree=$(merge_tree "$1" "$2") || tree=
	[ "$tree" = "$3" ] || stop "merging $2 does not give the planned tree"
}
{%- if "merge" in verbs %}
merge() {
	gives "$tip" "$1" "$2"
	tip=$(repo commit-tree $sign -p "$tip" -p "$1" -m "$3" "$2") || stop "cannot commit"
}
{%- endif %}
{%- if "squash" in verbs %}
# Throwaway merges run alongside, so that a stacked lane finds what its parent has brought.
squash() {
	gives "${merged:=$tip}" "$1" "$2"
	merged=$(repo commit-tree -p "$merged" -p "$1" -m throwaway "$2") &&
		tip=$(printf '%s\n' "$3" | repo commit-tree $sign -p "$tip" "$2") || stop "cannot commit"
}
merged=
{%- endif %}
{%- if "keep" in verbs %}
keep() {
	[ "$(repo rev-parse "$1^")" = "$tip" ] || stop "$1 is not on the planned commit"
	tip=$1
}
{%- endif %}
{%- if "pick" in verbs %}
part() { repo log -1 --no-show-signature --no-mailmap --encoding=UTF-8 --date=raw --pretty="format:$2" "$1" --; }
# A throwaway commit with the same parent makes the merge a cherry-pick.
pick() {
	ours=$(repo commit-tree -p "$1^" -m throwaway "$tip^{tree}") || stop "cannot commit"
	gives "$ours" "$1" "$2"
	part "$1" %B >"$scratch/message" && tip=$(
		GIT_AUTHOR_NAME=$(part "$1" %an) GIT_AUTHOR_EMAIL=$(part "$1" %ae) GIT_AUTHOR_DATE=@$(part "$1" %ad)
		export GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_AUTHOR_DATE
		repo -c i18n.commitEncoding=UTF-8 commit-tree $sign -p "$tip" "$2" <"$scratch/message"
	) || stop "cannot commit"
}
{%- endif %}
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

# Each commit that lands, and the tree that it must give.
tip=$start
sign=
[ "$(repo config --type=bool --default=false commit.gpgSign)" = false ] || sign=-S
{%- for it in operations %}
{{ it.verb }} {{ it.commit }} {{ it.tree }}{% if it.message %} \
	{{ it.message }}{% endif %}
{%- endfor %}

{% if checkout -%}
# The branch's own merge options could turn this fast-forward into something else.
NONE= git -C "$checkout" --config-env "branch.${target#refs/heads/}.mergeOptions=NONE" \
	merge --ff-only --strategy=ort --no-autostash --no-overwrite-ignore "$tip"
{%- else -%}
repo update-ref -m 'shepherd land' "$target" "$tip" "$start"
{%- endif %}
)
