# For `vpnb sweep --record`: scene_vae with the VP loss, beside sweep-any-pictures.yaml.
dataset: dsprites
model: scene_vae
vp_weight: 1
seed: [0, 1, 2, 3, 4]
metrics: factorvae,mig
