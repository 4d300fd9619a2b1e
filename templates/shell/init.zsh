
if [[ -o interactive ]] && ((!$+functions[compdef])); then
	autoload -Uz compinit && compinit -i
fi
if (($+functions[compdef])); then
	eval "$(command shepherd completions zsh)"
fi
