"""The parts of `certify`: what is read from a fitted model, and the bounds built on it."""
