lane parser
shepherd lane set lane/parser --allow src/parser.conf
commit parser docs/usage.md 'Run it.' 'Explain usage'
