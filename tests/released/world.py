"""A project in which Shepherd has stored one of everything, and the commands that read it back."""

import fcntl
import hashlib
import json
import os
import shutil
import sqlite3
import stat
import subprocess
from contextlib import closing
from pathlib import Path
from typing import Any, TextIO

GITCONFIG = "[user]\nname = Fixture\nemail = fixture@example.invalid\n"
CONFIG = """version = 1
[[check]]
name = "test"
command = ["echo", "tested"]
[[check]]
name = "review"
"""
TASK = """description = "Apply a documented fix"
command = ["sh", "-c", '''
cd "$SHEPHERD_BIND_CODE"
echo "$SHEPHERD_ARG_TOPIC" >>lib.txt
mkdir new
echo made >new/tool
chmod +x new/tool
ln -s lib.txt link
echo noise >build.log
rm old.txt''']
args = ["topic"]
[grants]
docs = "read-only"
code = "read-write"
"""
POLICY = r"""version = 1
forks = false
[kinds]
fix = 'fix/(?<line>\d+)/.+'
release = 'release/(?<line>\d+)'
[[relation]]
from = "fix"
to = "release"
same = ["line"]
"""
AGENT = """---
name: {}
description: Waits
command: [sleep, "600"]
model: small
thinking: high
tools: Read, Grep
promptMode: replace
---
Be brief.
"""
SETTINGS = '# Mine.\nversion = 1\n\n[worktree]\ndisposable = ["**/*.log"]\n'
HOSTS = ("claude", "codex", "pi")
YEAR_2100_MS = 4_102_444_800_000


class World:
    def __init__(self, folder: Path) -> None:
        self.root, self.backup = folder / "world", folder / "backup"
        self.project = self.root / "repos/project"
        self.home = self.root / "home/.shepherd"
        self.env = {
            "PATH": f"{folder}/bin:{os.environ['PATH']}",
            "HOME": str(self.root / "home"),
            "TMUX_TMPDIR": str(self.root),
            "SHELL": "/bin/sh",
            "LC_ALL": "C",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_AUTHOR_DATE": "2020-01-01T00:00:00Z",
            "GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z",
        }
        # The shell lines that rebuild the repository, whose own files are not kept.
        self.setup: list[str] = []
        # The names that are a hash of a path, each of which may use those before it.
        self.hashes: list[dict[str, Any]] = []
        self.placeholders = {str(self.root): "@ROOT@"}
        self.runs: dict[str, str] = {}
        self.agents: list[str] = []
        self.tasks: list[str] = []
        self.open_question = ""
        self.keepers: list[TextIO] = []

    def run(self, script: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        ran = subprocess.run(
            ["sh", "-ec", script],
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert not check or ran.returncode == 0, ran
        return ran

    def output(self, script: str) -> str:
        return self.run(script).stdout.strip()

    def prepare(self, script: str) -> None:
        self.run(script)
        self.setup.append(script)

    def write(self, path: Path, text: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def name_hash(self, placeholder: str, text: str, digits: int = 16) -> None:
        self.hashes.append({"name": placeholder, "of": self.anonymous(text), "digits": digits})
        self.placeholders[hashlib.sha256(text.encode()).hexdigest()[:digits]] = placeholder

    def anonymous(self, text: str) -> str:
        for value, placeholder in self.placeholders.items():
            text = text.replace(value, placeholder)
        return text

    def populate(self) -> None:
        self.write(self.root / "home/.gitconfig", GITCONFIG)
        for path, text in {
            ".shepherd/config.toml": CONFIG,
            ".shepherd/tasks/fix.toml": TASK,
            ".agents/agents/reviewer.md": AGENT.format("reviewer"),
            ".agents/agents/stranger.md": AGENT.format("stranger"),
            "policy.toml": POLICY,
            ".gitignore": "*.log\n",
            "docs/guide.txt": "guide\n",
            "src/lib.txt": "lib\n",
            "src/old.txt": "old\n",
        }.items():
            self.write(self.project / path, text)
        self.prepare("git init -qb main; git add .; git commit -qm base")
        self.prepare("for name in release/1 release/2 fix/1/a; do git branch $name; done")
        self.name_hash("@REPOSITORY@", f"{self.project}/.git")
        self.store_lanes()
        self.store_runs()
        for host in HOSTS:
            self.run(f"shepherd carrier --host {host} --output ~/carriers/{host}")
        try:
            self.store_herd()
            self.copy(self.root, self.backup)
        finally:
            self.run("tmux kill-server", check=False)
        for agent in self.agents:
            # A keeper writes until it has released this lock.
            self.run(f"find ~/.shepherd/herds -path '*{agent}*alive' -exec flock {{}} true ';'")
        self.restore()

    def store_lanes(self) -> None:
        self.write(self.home / "settings.toml", SETTINGS)
        self.prepare("git worktree add -qb lane/parser.1 ../parser")
        self.prepare("cd ../parser; echo parser >src/parser.txt; git add .; git commit -qm parser")
        self.run("""
            shepherd init
            shepherd lane --run sprint --name parser --worktree ../parser --base-ref main \\
                --owner coder --into main --allow 'src/**' --allow 'read me.md'
            shepherd verify --name review -- echo main
            shepherd verify --lane parser --name test
            shepherd verify --lane parser --name review -- echo reviewed
            ! shepherd verify --lane parser --name lint -- sh -c 'exit 3'
            shepherd settings herd --agent-scope user
            shepherd settings herd --repo --agent-scope both
            shepherd settings worktree --timeout 60000 --create-command \\
                'git worktree add -qb "$SHEP_BRANCH" "$SHEP_WORKTREE_PATH" "$SHEP_START_POINT"'
            shepherd settings worktree --repo --timeout 90000 --post-create-command 'test -e ~/go'
        """)
        assert self.run("shepherd worktree add half --run sprint", check=False).returncode == 1
        (half,) = self.home.glob("repos/*/wt/half")
        self.name_hash("@HALF@", str(half))
        self.setup.append(f"git worktree add -qb half '{half}'")

    def store_runs(self) -> None:
        fix = "shepherd task run --json fix --bind docs=docs --bind code=src --arg topic=login"
        other = "shepherd task run --json --rw out=$HOME/out -- sh -c"
        note = f"{other} 'echo $$ >$SHEPHERD_BIND_OUT/note'"
        (self.root / "home/out").mkdir()
        for name, script in {
            "jailed": fix.replace("--json", "--json --no-network"),
            "advisory": f"{fix} --placement advisory",
            "failed": f"{other} 'echo half >$SHEPHERD_BIND_OUT/half; exit 3'",
            "release": note,
            "discard": note,
            "select": note,
            "cut": note,
        }.items():
            self.runs[name] = json.loads(self.run(script, check=False).stdout)["run"]
        for verb in ("release", "discard", "select"):
            self.run(f"shepherd task {verb} {self.runs[verb]}")
        # Killed before it saves the record, a settlement leaves its note of intent.
        cut, calls = self.runs["cut"], "rename,renameat,renameat2"
        self.run(
            f"strace -f -e trace={calls} -e inject={calls}:signal=KILL:when=2 "
            f"shepherd task release {cut}",
            check=False,
        )
        assert (self.home / "tasks/.settling.json").exists()

    def store_herd(self) -> None:
        self.write(self.home / "agents/idle.md", AGENT.format("idle"))
        self.run("shepherd herd approve reviewer")
        self.name_hash("@APPROVAL@", f"{self.project}\0{AGENT.format('reviewer')}", 64)
        spawns = ("reviewer --label parser --cwd ../parser", "idle", "idle")
        self.agents = [self.output(f"shepherd herd spawn {it}") for it in spawns]
        worker, asker, closed = self.agents

        def delegate(agent: str) -> str:
            self.tasks.append(self.output(f"shepherd herd delegate {agent} 'Do the work'"))
            return self.tasks[-1]

        for ending in ("", "--return-code 3 --error broken", "--blocked"):
            task = delegate(worker)
            self.run(f"shepherd herd watch {task}")
            self.run(f"SHEPHERD_AGENT_ID={worker} shepherd herd done {task} --summary Did {ending}")
        self.run(f"shepherd herd prompt {worker} 'What is left?'")
        self.run(f"shepherd herd watch {delegate(asker)}")
        ask = "shepherd herd message parent 'Which grammar?' --expects-reply --thread-id grammar"
        question = self.output(f"SHEPHERD_AGENT_ID={asker} {ask}")
        self.run(f"shepherd herd message {asker} New --reply-to {question} --delivery steer")
        self.open_question = self.output(f"SHEPHERD_AGENT_ID={asker} {ask}")
        delegate(closed)
        self.run(f"shepherd herd close {closed}")
        # The one edit of what was stored: otherwise the answers would depend on the date.
        (path,) = self.home.glob("herds/*/herd.db")
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE tasks SET deadline = ? WHERE outcome IS NULL", [YEAR_2100_MS])

    def copy(self, source: Path, target: Path) -> None:
        subprocess.run(["cp", "-a", source, target], check=True)

    def restore(self) -> None:
        shutil.rmtree(self.root)
        self.copy(self.backup, self.root)
        # Holding a keeper's lock keeps its agent alive, and its task open.
        self.keepers = [path.open() for path in self.home.glob("herds/*/agents/*.alive")]
        for keeper in self.keepers:
            fcntl.flock(keeper, fcntl.LOCK_EX)

    def entries(self) -> dict[str, Any]:
        """Everything but Git's files and the linked worktrees, with parents first."""
        found = {}
        for path in sorted([*(self.root / "home").rglob("*"), *self.project.rglob("*")]):
            parts = path.relative_to(self.root).parts
            if {".git", ".gitconfig", "wt", "herd.db-wal", "herd.db-shm"} & set(parts):
                continue
            mode = path.lstat().st_mode
            entry: dict[str, Any] = {"mode": stat.S_IMODE(mode)}
            if path.is_symlink():
                entry = {"link": os.readlink(path)}
            elif path.name == "herd.db":
                entry["sql"] = dump(path)
            elif path.is_file():
                entry["text"] = path.read_text()
            elif not path.is_dir():
                # An overlay's mark of a deletion needs privileges. The record lists it too.
                assert stat.S_ISCHR(mode), path
                continue
            found["/".join(parts)] = entry
        return found


def dump(path: Path) -> list[str]:
    with closing(sqlite3.connect(path)) as database:
        pragmas = [
            f"PRAGMA {name} = {database.execute(f'PRAGMA {name}').fetchone()[0]};"
            for name in ("journal_mode", "user_version")
        ]
        return [*pragmas, *database.iterdump()]


def readings(world: World) -> dict[str, list[str]]:
    """Shell lines by topic. Each topic starts from the stored state."""
    runs, head = world.runs, world.output("git rev-parse main")
    asker = world.agents[1]

    def candidate(target: str, policy: str = "--policy policy.toml") -> str:
        refs = {"ref": "refs/heads/fix/1/a", "target": f"refs/heads/{target}"}
        event = json.dumps({"client_payload": refs | {"sha": head, "target_sha": head}})
        return (
            f"echo '{event}' >~/event.json; shepherd ci-candidate --json {policy} "
            '--event repository_dispatch --payload ~/event.json --remote "file://$PWD"'
        )

    def select(run: str) -> list[str]:
        return [
            f"shepherd task select --json {run}",
            "git status --short --ignored src; cat src/lib.txt src/new/tool => stdout",
            "test -x src/new/tool; readlink src/link => stdout",
        ]

    return {
        "ledger": [
            "shepherd lane-check --json --run sprint --name parser --require-clean",
            "echo x >'../parser/read me.md'; echo x >../parser/docs/new",
            "shepherd status --json parser",
            "shepherd init",
        ],
        "settings": [
            f"shepherd settings {section} --json {scope}"
            for section in ("worktree", "herd")
            for scope in ("", "--repo")
        ]
        + ["shepherd settings worktree --json --timeout 5", "grep Mine ~/.shepherd/*.toml"],
        "checks": [
            "shepherd verify --json --lane parser --name test => ok outcome",
            "echo x >>../parser/src/lib.txt; shepherd status --json parser",
        ],
        "receipts": ["shepherd status --json parser", "shepherd status --json main"],
        "provisioning": [
            "shepherd status --json half",
            "touch ~/go; shepherd worktree add half --run sprint => stdout",
            "shepherd status --json half",
        ],
        "task_file": ["shepherd task show --json fix"],
        "task_runs": [
            "shepherd task list --json",
            *(f"shepherd task changeset --json --patch {run}" for run in runs.values()),
            *(f"shepherd task select {runs[it]}" for it in ("release", "discard", "select", "cut")),
            *select(runs["jailed"]),
        ],
        "advisory_run": select(runs["advisory"]),
        "definitions": [
            # The whole list would hold the bundled roles, which may change.
            """shepherd herd agents --json | grep -c '"approved": false' => stdout""",
            "shepherd herd agents --json | grep -c /agents/idle.md => stdout",
            "shepherd herd approve --json reviewer",
        ],
        "herd": [
            "shepherd herd list --json",
            *(f"shepherd herd status --json {agent}" for agent in world.agents),
            *(f"shepherd herd wait --json {task}" for task in world.tasks[:3]),
            "shepherd herd inbox --json",
            *(f"SHEPHERD_AGENT_ID={it} shepherd herd inbox --json" for it in world.agents[:2]),
            f"shepherd herd message {asker} Old --reply-to {world.open_question}",
            f"SHEPHERD_AGENT_ID={asker} shepherd herd done --json {world.tasks[3]} --summary Did",
            "shepherd herd inbox --json",
        ],
        "carrier": [
            line
            for host in HOSTS
            for line in (
                # Off PATH, the program goes by its path, so files must be replaced, and only
                # the stamp shows that they may be.
                f"program=$(command -v shepherd); PATH=/nowhere $program carrier --json "
                f"--host {host} --output ~/carriers/{host} => ok host kept",
                f"shepherd doctor --json --host {host} --plugin-root ~/carriers/{host}"
                " => ok versions_agree hook handoff_template",
            )
        ],
        "ci_policy": [candidate("release/1"), candidate("release/2"), candidate("release/1", "")],
    }
