"""The brain's health: age, repeats, and what the code has outdated."""
