# What the scripts of a case can call. They start in the main checkout, beside ../lane.

export SHEPHERD_HERD=test TMUX_TMPDIR=~/tmux SHELL=/bin/sh

# fact KEY COMMAND...: all that the command prints, as one fact.
fact() { printf '%s ' "$1"; shift; "$@" 2>&1 | tr '\n' ' '; echo; }

# values KEY ARGUMENT...: the lines of a report that have one of the keys in KEY.
values() { key=$1; shift; shepherd "$@" --json | grep -E "\"($key)\":" || true; }

# files FOLDER: a fact for each file and symlink, other than drafts.
files() {
    test -d "$1" || return 0
    find "$1" \( -name .git -o -name '.shepherd-*.tmp' \) -prune -o \
        -type l -printf '%p -> %l\n' -o -type f -printf '%p:mode %m\n' -exec cksum {} + |
        awk '$1 ~ /^[0-9]+$/ { $0 = $3 " " $1 } 1' | sort
}

# Work of each kind, which exists only in the lane. Every piece says "precious".
work() {
    echo .env >>.git/info/exclude
    echo precious staged >../lane/a.txt
    git -C ../lane add a.txt
    echo precious edited >../lane/a.txt
    echo precious untracked >../lane/src/new.txt
    echo precious ignored >../lane/.env
}

# has_work FOLDER: whether all of that work is there.
has_work() {
    test "$(cat "$1/a.txt" "$1/src/new.txt" "$1/.env" | grep -c precious)" = 3 &&
        { git -C "$1" show :a.txt || cat "$1/.staged/a.txt"; } | grep -q 'precious staged'
} 2>/dev/null

save() { shepherd snapshot save ../lane; }

# Restores each listed snapshot, and gives a fact for each.
snapshots() {
    for id in $(values id snapshot list | cut -d'"' -f4); do
        shepherd snapshot restore "$id" --to ~/back >/dev/null
        fact "snapshot:$(cat ~/back/src/new.txt | tr ' ' _)" files ~/back
        ! has_work ~/back || touch ~/saved
        rm -r ~/back
    done
}

# Whether the work is in the lane, set aside, rescued or in a snapshot.
is_safe() {
    for place in ../lane ../.shepherd-removing-* ../rescued; do
        ! has_work "$place" || return 0
    done
    snapshots >/dev/null && rm ~/saved
}

other_lane() {
    git worktree add -qb other ../other
    echo other >../other/other.txt
    git -C ../other add . && git -C ../other commit -qm other
}

# A required check that fails once ~/broken exists, and a lane with a commit to land.
require_check() {
    mkdir -p .shepherd
    printf '[[check]]\nname = "test"\ncommand = ["sh", "-c", "%s"]\n' \
        'echo testing; ! test -e ~/broken' >.shepherd/config.toml
    git add . && git commit -qm checks
    git -C ../lane merge -q main
    echo more >>../lane/a.txt && git -C ../lane commit -qam more
}

checks() { fact checks values checks status ../lane; }

declare_task() {
    mkdir -p .shepherd/tasks
    printf 'command = ["true"]\n[grants]\ncode = "read-write"\n' >.shepherd/tasks/fix.toml
}

RESHAPE='cd "$SHEPHERD_BIND_CODE"; echo more >>a.txt; rm run.sh; mkdir run.sh; echo x >run.sh/inner
    rm -r src; echo x >src; ln -sfn src link'

run_task() {
    shepherd task run --json --rw code=../lane -- sh -ec "$RESHAPE" | grep '"run":' | cut -d'"' -f4 >~/run
}

# The tmux server starts here, out of the faults' reach.
start_herd() {
    mkdir -p ~/tmux ~/.shepherd/agents
    printf -- '---\nname: idle\ndescription: Waits\ncommand: [sleep, "600"]\n---\nWait.\n' \
        >~/.shepherd/agents/idle.md
    tmux new-session -d sleep 600
}

agent() { start_herd; shepherd herd spawn idle --label one --cwd ../lane >~/agent; }
busy_agent() { agent; shepherd herd delegate one work >~/task; }

# A keeper that was asked to end would write to the next copy.
end_herd() {
    kill -9 $(tmux list-panes -aF '#{?pane_dead,,#{pane_pid}}') || true
    tmux kill-server || true
}
