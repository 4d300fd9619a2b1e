lane parser
# A file is remembered only once it is 0.1 seconds old, or 2 where the filesystem keeps whole seconds.
sleep 2.1
