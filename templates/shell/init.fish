function shepherd
    if not contains -- "$argv[1]" cd worktree doctor
        command shepherd $argv
        return
    end
    set -l file (mktemp); or return
    SHEPHERD_CD_FILE=$file command shepherd $argv
    set -l code $status
    read -lz folder <$file
    command rm -f -- $file
    if test -n "$folder"
        cd $folder; or return
    end
    return $code
end

command shepherd completions fish | source
