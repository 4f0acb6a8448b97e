"""The data folder: its tables, its catalog records and the transactions that change them."""
