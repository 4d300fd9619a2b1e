
function __shepherd_names
    set -l before (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    # Fish puts the flag of `--lane=x` back by itself.
    command shepherd complete -- $before[2..] "$typed" 2>/dev/null | string replace -r -- '^--[^=]*=' ''
    return $pipestatus[1]
end

complete -c shepherd -n '__shepherd_names >/dev/null' -f -a '(__shepherd_names)'
complete -c shepherd -n '__shepherd_names >/dev/null' FLAGS -x -a '(__shepherd_names)'
