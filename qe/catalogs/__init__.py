"""Where tables come from: a provider for each type of catalog."""
