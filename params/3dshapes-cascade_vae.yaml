# The CascadeVAE of Tables 7 and 9.
dataset: 3dshapes
model: cascade_vae
budget: paper
beta_high: 40
beta_low: 3
