"""One class per statement, beside its grammar and its bound form."""
