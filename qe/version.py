"""The release, and the version that clients are told."""

VERSION = "0.1.0"

# Drivers pick their behaviour by the leading number: Django refuses 5.7, and PyMySQL a letter.
SERVER_VERSION = f"8.0.33-portico-{VERSION}"
