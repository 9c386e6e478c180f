# For figures.ipynb: the figures in figures/celeba/, from the medium runs that are trained.
dataset: celeba
budget: medium
# No landmarks measure the pose. These two are model-labelled, by looking at the traversals of
# examples/celeba-vpgan, and hold for that run alone: choose again for one that you train.
choices: [vpgan.azimuth=2, vpgan.elevation=15, vpgan_flat.azimuth=12]
