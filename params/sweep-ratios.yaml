# For `vpnb sweep`: the models of Tables 6 and 7, with the VP score at three values of η.
dataset: [3dshapes, dsprites]
model: [beta_vae, cascade_vae]
seed: [0, 1, 2]
metrics: vp_0.01,vp_0.5,vp_0.9,factorvae,mig
