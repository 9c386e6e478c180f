# The beta-VAE of Table 7.
dataset: 3dshapes
model: beta_vae
budget: paper
beta: 10
