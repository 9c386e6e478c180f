# The paper's CascadeVAE with VP, but its recognizer sees images and not logits, which keeps the
# training steady. docs/results.md gives the reason.
dataset: dsprites
model: cascade_vp
budget: medium
vp_logits: false
metrics: vp,vp_0.5,vp_0.9,vp_paper,factorvae,mig,dci
