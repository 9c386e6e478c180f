# For `vpnb sweep`: the short runs on which `python -m benchmarks.choosing` compares the scores
# that need no labels.
dataset: 3dshapes
model: [beta_tcvae, cascade_vp]
seed: [0, 1, 2, 3]
steps: 2000
metrics: vp,mig,independence
