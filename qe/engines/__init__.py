"""The engines that bound trees are lowered to."""
