for n in 1 2 3; do lane "try-$n"; done
for n in 1 2; do
	commit "try-$n" src/cache.conf size=64 'Grow the cache'
	commit "try-$n" tests/size.sh 'grep -q ^size=64 src/cache.conf' 'Test the size'
done
commit try-3 src/cache.conf size=6 'Grow the cache'
commit try-3 tests/size.sh 'grep -q ^size=6 src/cache.conf' 'Test the size'

# An npm workspace, in which the package cart tests the package tax. Nothing is downloaded.
export npm_config_offline=true npm_config_audit=false npm_config_update_notifier=false
git init -q -b main ~/mono
(
	cd ~/mono
	for package in cart tax; do
		mkdir -p "packages/$package"
		echo "{\"name\": \"$package\", \"version\": \"1.0.0\"}" >"packages/$package/package.json"
	done
	echo '{"workspaces": ["packages/*"], "scripts": {"test": "node packages/cart/test.js"}}' >package.json
	echo 'exports.rate = 20' >packages/tax/index.js
	cat >packages/cart/test.js <<'END'
const { rate } = require("tax");
console.log(`the rate is ${rate}`);
process.exitCode = rate === 20 ? 0 : 1;
END
	echo node_modules >.gitignore
	npm install
	git add .
	git commit -qm 'Open the shop'
)
