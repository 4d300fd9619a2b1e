lane parser
commit parser docs/usage.md 'Run it.' 'Explain usage'
