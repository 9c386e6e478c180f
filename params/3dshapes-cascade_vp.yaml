# CascadeVAE with the VP objective, as section 10 of the supplement sets it.
dataset: 3dshapes
model: cascade_vp
budget: paper
beta_high: 40
beta_low: 3
vp_weight: 10
