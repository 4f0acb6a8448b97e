"""From a statement's text to a plan, and what a runner is given to carry it out."""
