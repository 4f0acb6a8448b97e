"""What every other part of running a statement stands on."""
