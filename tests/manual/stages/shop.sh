# The project of the manual's examples: a clone called shop, with one required check.
git init -q --bare -b main origin.git
git clone -q origin.git shop 2>/dev/null
cd shop
mkdir src tests docs .shepherd
echo size=16 >src/cache.conf
echo strict=no >src/parser.conf
echo '# Usage' >docs/usage.md
printf '%s\n' .env node_modules/ >.gitignore
echo 'grep -q "^size=[0-9]" src/cache.conf' >tests/cache.sh
cat >check.sh <<'END'
for test in tests/*.sh; do sh "$test" || { echo "FAIL $test"; exit 1; }; done
END
cat >.shepherd/config.toml <<'END'
[[check]]
name = "test"
command = ["sh", "check.sh"]
guards = ["tests/**"]
END
git add .
git commit -qm 'Open the shop'
git push -qu origin main

# lane NAME: a new worktree ../NAME on the branch lane/NAME.
lane() { git worktree add -q -b "lane/$1" "../$1"; }

# commit NAME FILE TEXT SUBJECT: commits FILE with that text in ../NAME.
commit() { echo "$3" >"../$1/$2" && git -C "../$1" add "$2" && git -C "../$1" commit -qm "$4"; }
