"""The concepts of the paper's traversal figures."""

# Figures 7 to 31 of the supplement, in order.
FIRST_FIGURE = 7
PAPER = {
    "infogan": "azimuth,brightness,fringe,gender,hair colour,lighting,saturation,smile",
    "vpgan_flat": "azimuth,brightness,fringe,gender,hair colour,makeup,saturation,smile",
    "vpgan": "azimuth,brightness,elevation,fringe,gender,hair colour,lighting,saturation,smile",
}


def paper_figures(model: str) -> dict[str, int]:
    """The number of each of a model's CelebA figures."""
    every = [(own, concept) for own, concepts in PAPER.items() for concept in concepts.split(",")]
    return {concept: n for n, (own, concept) in enumerate(every, FIRST_FIGURE) if own == model}
