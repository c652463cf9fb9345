"""`audit plan`: what can be released with a proof, and with what error, from public facts alone."""
