#!/usr/bin/env python3
"""Records a released binary's contracts in data/. Usage: freeze.py BINARY

Needs Linux with Landlock, Git, tmux and strace. Everything runs in a temporary folder.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True
from world import World, readings  # noqa: E402

DATA = Path(__file__).resolve().parent / "data"
# Wording and advice, and what the clock or Git's history alone decides.
NOT_STORED = {"findings", "warnings", "next", "limits", "stale", "waitingMs", "integrated"}


def help_pages(world: World, command: str = "") -> dict[str, str]:
    page = world.run(f"shepherd {command} -h").stdout
    pages = {command: page}
    listing = page.split("\nOptions:")[0]
    for name in re.findall(r"^  ([a-z][a-z-]*) ", listing, re.MULTILINE):
        if name != "help":
            pages |= help_pages(world, f"{command} {name}".strip())
    return pages


def tools(world: World, env: dict[str, str]) -> dict[str, Any]:
    client = {"name": "freeze", "version": "0"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    with subprocess.Popen(
        ["shepherd", "mcp"],
        cwd=world.project,
        env=world.env | env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        assert server.stdin and server.stdout
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
        answers = map(json.loads, server.stdout)
        listing = next(it for it in answers if it.get("id") == 2)["result"]
        return {tool["name"]: tool["inputSchema"] for tool in listing["tools"]}


def lasting(first: Any, second: Any) -> Any:
    """What two runs agree on, which leaves out fresh times and ids."""
    if isinstance(first, list):
        return [lasting(*pair) for pair in zip(first, second, strict=True)]
    if not isinstance(first, dict):
        return first
    skipped = NOT_STORED | ({"message", "command"} if "code" in first else set())
    return {
        key: lasting(value, second[key])
        for key, value in first.items()
        if key not in skipped and (isinstance(value, (dict, list)) or value == second[key])
    }


def answers(world: World, lines: list[str]) -> list[dict[str, Any]]:
    """Runs the lines on a fresh copy. After ` => ` a line names the keys to keep, or `stdout`."""
    world.restore()
    found = []
    for line in lines:
        script, _, keys = line.partition(" => ")
        ran = world.run(script, check=False)
        answer: dict[str, Any] = {"run": script, "exit": ran.returncode}
        if keys == "stdout":
            answer["stdout"] = ran.stdout
        elif "--json" in script and ran.stdout:
            report = json.loads(ran.stdout)
            answer["report"] = {key: report[key] for key in keys.split() or report}
        found.append(answer)
    return found


def save(world: World, name: str, value: Any) -> None:
    text = world.anonymous(json.dumps(value, indent=1, ensure_ascii=False))
    assert world.root.name not in text, f"{name} names the temporary folder"
    (DATA / name).write_text(text + "\n")


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "bin").mkdir()
        shutil.copy(binary, Path(folder) / "bin/shepherd")
        world = World(Path(folder).resolve())
        world.populate()
        save(world, "stored.json", {"setup": world.setup, "entries": world.entries()})
        (DATA / "hashes.json").write_text(json.dumps(world.hashes, indent=1) + "\n")
        (DATA / "schema.json").write_text(world.run("shepherd schema").stdout)
        save(world, "help.json", help_pages(world))
        child = {"SHEPHERD_AGENT_ID": world.agents[0]}
        save(world, "tools.json", {"parent": tools(world, {}), "child": tools(world, child)})
        recorded = {
            topic: lasting(answers(world, lines), answers(world, lines))
            for topic, lines in readings(world).items()
        }
        save(world, "answers.json", recorded)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
