"""Tables 6 to 9 and the paper's claims, computed from the records of runs."""
