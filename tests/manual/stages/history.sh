lane cache
commit cache src/cache.conf size=64 'Grow the cache'
git clone -q ../origin.git ../teammate
commit teammate src/cache.conf size=64 'Grow the cache (squashed)'
commit teammate src/cache.conf size=128 'Grow the cache again'
git -C ../teammate push -q
git pull -q
