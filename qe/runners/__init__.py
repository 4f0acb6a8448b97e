"""One runner per bound statement."""
