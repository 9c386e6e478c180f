"""Networks, with no losses."""
