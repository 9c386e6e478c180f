# For `vpnb sweep` and compare.ipynb: a model of one's own beside two baselines, in short runs.
dataset: 3dshapes
model: [examples.my_models:MyVAE, beta_tcvae, cascade_vp]
beta: [1, 4]  # cascade_vp has no such setting, and runs once for each seed
seed: [0, 1, 2]
steps: 1000
metrics: mig,vp,independence
