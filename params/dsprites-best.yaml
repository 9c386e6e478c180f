# The best recipe found for dSprites on a CPU. docs/method.md gives the reasons for it.
dataset: dsprites
model: cascade_vae
budget: quick
steps: 12000
lr: 0.002
activation: silu
movable: true
latent_dim: 12
staged_latents: 3
cascade_share: 0.025
beta_high: 3
beta_low: 0.3 to 0.003 to 0.003 to 0.003 to 0.003 to 0.003 to 0.01 to 0.02 to 0.03
metrics: vp_0.01,factorvae,mig
