# The CascadeVAE of Tables 6 and 8.
dataset: dsprites
model: cascade_vae
budget: paper
beta_high: 20
beta_low: 2
