__shepherd_names() {
	local word name words=() is_glued=
	# Bash splits `--lane=x` and `a@b` into three words each.
	for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
		if [[ ${#words[@]} -gt 0 && -n $word && ($word == [=:@] || -n $is_glued) ]]; then
			words[${#words[@]} - 1]+=$word
		else
			words+=("$word")
		fi
		is_glued=
		[[ $word != [=:@] ]] || is_glued=yes
	done
	[[ ${#words[@]} -gt 0 ]] || return
	# Bash replaces only the last of those parts.
	word=${words[${#words[@]} - 1]}
	word=${word%"${2-}"}
	COMPREPLY=()
	while IFS= read -r name; do
		printf -v name %q "${name#"$word"}"
		COMPREPLY+=("$name")
	done < <(command shepherd complete -- "${words[@]}" 2>/dev/null)
	[[ ${#COMPREPLY[@]} -gt 0 ]]
}
