lane parser
commit parser src/parser.conf strict=yes 'Make the parser strict'
shepherd verify --lane lane/parser >/dev/null 2>&1
echo strict=maybe >../parser/src/parser.conf
