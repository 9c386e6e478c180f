"""Turns whatever a user hands in into the one kind of generator that the rest of vpnb sees."""
