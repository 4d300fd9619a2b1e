lane parser
commit parser src/parser.conf strict=yes 'Make the parser strict'
lane cache
commit cache src/cache.conf size=64 'Grow the cache'
shepherd verify --all >/dev/null 2>&1
lane docs
echo 'Run it.' >>../docs/docs/usage.md
echo size=128 >../cache/src/cache.conf
