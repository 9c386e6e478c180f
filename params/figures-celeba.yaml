# For figures.ipynb: Figures 7 to 31, both animations and the 3D Chairs traversals.
dataset: celeba
budget: paper
# To choose latents yourself:
# choices: [vpgan.smile=3, infogan.azimuth=7]
