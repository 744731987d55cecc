"""Sessions, commands, transactions and the running of plans."""
