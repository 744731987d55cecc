"""Sessions, transactions, storage and the running of plans."""
