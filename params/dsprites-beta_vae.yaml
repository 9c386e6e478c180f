# The beta-VAE of Table 6.
dataset: dsprites
model: beta_vae
budget: paper
beta: 10
