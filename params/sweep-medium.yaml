# For `vpnb sweep`: the paper's VAEs on dSprites, on a tenth of its schedule.
dataset: dsprites
model: [beta_vae, cascade_vae, cascade_vp]
budget: medium
seed: [0, 1, 2]
metrics: vp_0.01,vp_0.5,vp_0.9,vp_paper,factorvae,mig,dci
