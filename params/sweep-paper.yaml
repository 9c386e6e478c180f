# For `vpnb sweep`, on a GPU: every run of Tables 6 to 9, as the paper specifies it.
dataset: [dsprites, 3dshapes]
model: [beta_vae, cascade_vae, cascade_vp, infogan, vpgan]
budget: paper
seed: [0, 1, 2]
metrics: vp,vp_0.01,vp_0.5,vp_0.9,factorvae,factorvae_paper,mig
