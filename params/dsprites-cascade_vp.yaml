# CascadeVAE with the VP objective, as section 10 of the supplement sets it.
dataset: dsprites
model: cascade_vp
budget: paper
beta_high: 20
beta_low: 2
vp_weight: 100
