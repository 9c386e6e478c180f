# For figures.ipynb: Figures 23 to 31, of the example face model. It needs CelebA, or a part of it.
dataset: celeba
vpgan: examples/celeba-vpgan
# No landmarks measure the pose. These are model-labelled, by looking at the traversals.
choices: [vpgan.azimuth=0, vpgan.elevation=7, vpgan.brightness=19, vpgan.lighting=10]
