lane cache
commit cache src/cache.conf size=big 'Grow the cache'
