# The paper's CascadeVAE with VP, on a tenth of its schedule. As in the authors' code, and unlike
# the default, its recognizer sees logits. docs/method.md says what that does.
dataset: dsprites
model: cascade_vp
budget: medium
vp_logits: true
metrics: vp_0.01,vp_0.5,vp_0.9,vp_paper,factorvae,mig,dci
