function shepherd {
	case ${1-} in
	cd | worktree | doctor) ;;
	*)
		command shepherd "$@"
		return
		;;
	esac
	local file folder code=0
	file=$(mktemp) || return
	SHEPHERD_CD_FILE=$file command shepherd "$@" || code=$?
	IFS= read -r -d '' folder <"$file" || true
	command rm -f -- "$file"
	if [ -n "$folder" ]; then
		builtin cd -- "$folder" || return
	fi
	return "$code"
}
