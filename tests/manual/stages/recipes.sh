for n in 1 2 3; do lane "try-$n"; done
for n in 1 2; do
	commit "try-$n" src/cache.conf size=64 'Grow the cache'
	commit "try-$n" tests/size.sh 'grep -q ^size=64 src/cache.conf' 'Test the size'
done
commit try-3 src/cache.conf size=6 'Grow the cache'
commit try-3 tests/size.sh 'grep -q ^size=6 src/cache.conf' 'Test the size'
