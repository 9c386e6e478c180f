"""The VP score: pairs, the probe, its protocols, and pair folders."""
