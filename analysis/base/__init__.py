"""What every other part of analysis stands on: errors, types, collations and trees."""
