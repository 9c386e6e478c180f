# For figures.ipynb: the figures in figures/celeba/, from the three medium runs.
dataset: celeba
budget: medium
# No landmarks measure the pose. These are model-labelled, by looking at the traversals of the runs
# behind figures/celeba/, and hold for those alone: choose again for a run that you train.
choices: [infogan.azimuth=2, vpgan_flat.azimuth=18, vpgan.azimuth=2, vpgan.elevation=15]
