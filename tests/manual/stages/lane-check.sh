git config core.trustctime false
lane parser
touch -t 202001010000 ../parser/src/parser.conf
git -C ../parser update-index --refresh
echo strict=on >../parser/src/parser.conf
touch -t 202001010000 ../parser/src/parser.conf
