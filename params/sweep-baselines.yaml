# For `vpnb sweep`: two baselines that the paper does not have.
dataset: 3dshapes
model: [factor_vae, beta_tcvae]
seed: [0, 1, 2]
metrics: vp_0.01,factorvae,mig
