lane parser
commit parser src/parser.conf strict=yes 'Make the parser strict'
git -C ../parser update-index --assume-unchanged src/cache.conf
echo size=32 >../parser/src/cache.conf
echo 'grep -q ^strict=yes src/parser.conf' >../parser/tests/strict.sh
lane try-1
commit try-1 src/cache.conf size=64 'Grow the cache'
commit try-1 tests/size.sh 'grep -q ^size=64 src/cache.conf' 'Test the size'
lane try-2
commit try-2 src/cache.conf size=large 'Grow the cache'
shepherd verify --all >/dev/null 2>&1 || true
