# Pull request 7, with the refs that GitHub would keep for it.
lane parser
commit parser src/parser.conf strict=yes 'Make the parser strict'
merge=$(git commit-tree -m Merge -p main -p lane/parser 'lane/parser^{tree}')
git push -q origin lane/parser lane/parser:refs/pull/7/head "$merge:refs/pull/7/merge"
side() { printf '{"ref": "%s", "sha": "%s", "repo": {"full_name": "acme/app"}}' "$1" "$(git rev-parse "$1")"; }
cat >~/event.json <<END
{"action": "opened", "number": 7,
 "pull_request": {"number": 7, "state": "open", "head": $(side lane/parser), "base": $(side main)}}
END
