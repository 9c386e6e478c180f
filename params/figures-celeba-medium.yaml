# For figures.ipynb: Figures 7 to 31, of the three example face models. It needs CelebA, or a part of it.
dataset: celeba
infogan: examples/celeba-infogan
vpgan_flat: examples/celeba-vpgan_flat
vpgan: examples/celeba-vpgan
# No landmarks measure the pose. These are model-labelled, by looking at the traversals.
choices: [infogan.azimuth=1, vpgan_flat.azimuth=19, vpgan.azimuth=0, vpgan.elevation=7, vpgan.brightness=19, vpgan.lighting=10]
