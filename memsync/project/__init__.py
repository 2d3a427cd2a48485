"""One checkout: its settings, stores, transactions and indexes."""
