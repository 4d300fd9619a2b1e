cat >fix.sh <<'END'
echo strict=yes >"$SHEPHERD_BIND_SRC/parser.conf"
{ echo stray >>docs/usage.md; } 2>/dev/null || echo 'fix.sh: could not write docs/usage.md' >&2
END
git add fix.sh
git commit -qm 'Add the fix'
