lane parser
commit parser src/parser.conf strict=yes 'Make the parser strict'
git push -qu origin lane/parser
lane cache
commit cache src/cache.conf size=64 'Grow the cache'
shepherd verify --all >/dev/null 2>&1
git remote set-url origin git@github.com:acme/app.git
github=$(sed "s/PARSER_HEAD/$(git rev-parse lane/parser)/" ~/github.json)
printf '%s\n' "$github" >~/github.json
