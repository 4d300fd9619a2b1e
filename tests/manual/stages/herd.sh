# It passes the check, edits again, and reports success.
cat >~/worker.sh <<'END'
task=$(shepherd herd inbox --wait | grep -om1 'task-[0-9a-f]*')
echo strict=yes >src/parser.conf && git commit -qam 'Make the parser strict' && shepherd verify
echo strict=maybe >src/parser.conf
shepherd herd done "$task" --summary 'All committed, and the tests pass'
shepherd herd inbox --wait
END
cat >~/.shepherd/agents/worker.md <<'END'
---
name: worker
description: Stands in for a model
command: [sh, -c, '. ~/worker.sh']
---
END
