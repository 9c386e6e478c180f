# For `vpnb sweep`: the models of Tables 6 to 9, three seeds each. Add -p budget paper for a GPU.
dataset: [3dshapes, dsprites]
model: [beta_vae, cascade_vae, cascade_vp, infogan, vpgan]
seed: [0, 1, 2]
metrics: vp_0.01,factorvae,mig
