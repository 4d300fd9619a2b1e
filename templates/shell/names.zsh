__shepherd_names() {
	local -a names
	names=(${(f)"$(command shepherd complete -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
	(($#names)) && compadd -a names
}
