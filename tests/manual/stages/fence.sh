lane parser
