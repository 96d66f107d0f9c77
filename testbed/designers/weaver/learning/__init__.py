"""A learned guide for the search. Training needs torch; following trained weights does not."""
