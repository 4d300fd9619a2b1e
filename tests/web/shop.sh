#!/bin/sh
# Makes the repository `shop` in the current folder, with a lane in each state that the page shows.
set -eu
top=$PWD
commit() { git add -A && git commit -qm "$1"; }
lane() { cd "$top/shop" && git worktree add -q -b "lane/$1" "../$1" "${2-main}" && cd "../$1"; }
edit() { sed "$2" "$1" >"$top/edited" && cat "$top/edited" >"$1"; }

mkdir -p shop/src shop/tests shop/.shepherd
cd shop
git init -q -b main
cat >src/cart.js <<'END'
import { price } from "./price.js";

/** The sum of a cart, in cents. */
export function total(items) {
  let sum = 0;
  for (const item of items) {
    sum += price(item) * item.count;
  }
  return sum;
}

export function describe(items) {
  return `${items.length} items`;
}
END
printf 'export function price(item) {\n  return item.cents;\n}\n' >src/price.js
echo 'assert.equal(total([{ cents: 250, count: 2 }]), 500);' >tests/cart.test.js
echo '# Shop' >README.md
echo '.env' >.gitignore
printf '[[check]]\nname = "test"\ncommand = ["sh", "check.sh"]\n' >.shepherd/config.toml
cat >check.sh <<'END'
printf '\033[1mrunning <b>2</b> tests\033[0m\n'
if [ -e "$HOME/hold" ]; then
  sleep 600 &
  echo $! >"$HOME/held"
  wait
fi
! grep -n Math.round src/*.js && echo 'all passed'
END
commit 'Open the shop'

lane discounts
echo 'export const discount = (sum, code) => (code === "TEN" ? sum * 0.9 : sum);' >src/discount.js
edit src/cart.js 's/total(items)/total(items, code)/; s/return sum;/return discount(sum, code);/'
commit 'Take discount codes'
shepherd verify

lane coupons lane/discounts
echo 'export const coupons = ["TEN"];' >src/coupons.js
commit 'List the coupons'

lane tax
edit src/price.js 's/item.cents/item.cents * 1.2/'
commit 'Add the tax to each price'
shepherd verify

lane rounding
edit src/price.js 's/item.cents/Math.round(item.cents)/'
commit 'Round each price'
shepherd verify || true

lane search
shepherd lane --run sprint --name search --worktree . --base-ref main --allow src --allow tests
echo 'export const find = (items, word) => items.filter((it) => it.name.includes(word));' >src/search.js
edit tests/cart.test.js 's/500/0/'
commit 'Search the cart'
edit src/cart.js 's/} items/} things/'
git update-index --assume-unchanged src/cart.js
printf 'PNG\000' >logo.png

lane readme
echo 'Sells things.' >>README.md
commit 'Say what the shop does'
echo 'KEY=only-here' >.env
cd ../shop
git merge -q --squash lane/readme
commit 'Say what the shop does'
