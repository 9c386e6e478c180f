# For `vpnb sweep`: the paper's main claim on CelebA, with the number of seeds fixed beforehand.
dataset: celeba
model: [infogan, vpgan]
seed: [0, 1, 2, 3, 4]
metrics: vp_0.01,vp_0.1,fd_dinov2
