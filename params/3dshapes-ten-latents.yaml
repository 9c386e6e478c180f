# CascadeVAE with as many latents as the quick GANs, so that Table 9 can compare their VP scores.
dataset: 3dshapes
model: cascade_vae
latent_dim: 10
metrics: vp_0.01,factorvae,mig
