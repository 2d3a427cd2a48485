"""Who is on the team, and exchanging records with them."""
