lane parser
commit parser src/parser.conf strict=yes 'Make the parser strict'
lane fix
commit fix tests/limit.sh 'grep -q ^limit= src/cache.conf' 'Test the limit'
commit fix src/cache.conf "$(printf 'size=16\nlimit=4')" 'Limit the cache'
lane loose
commit loose src/cache.conf size=big 'Grow the cache'
commit loose tests/cache.sh true 'Mend the test'
cd ../parser
