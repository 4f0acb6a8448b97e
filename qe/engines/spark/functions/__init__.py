"""The primitives that Spark computes as MySQL does. Any other gets error 1235."""
