# For `vpnb sweep --record`: the model for any pictures, with one recipe on three data sets.
dataset: [3dshapes, dsprites, cars3d]
model: scene_vae
seed: [0, 1, 2, 3, 4]
metrics: factorvae,mig
