"""Events as lines of text, for front ends that do not own the screen."""
