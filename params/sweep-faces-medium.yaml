# For `vpnb sweep`: the three runs behind Figures 7 to 31 at the medium budget.
dataset: celeba
model: [infogan, vpgan_flat, vpgan]
budget: medium
metrics: vp_0.01,vp_0.1,fd_dinov2
