"""The relay: hosts many teams' logs, and can read none of them."""
