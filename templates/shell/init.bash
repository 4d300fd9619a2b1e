
eval "$(command shepherd completions bash)"
