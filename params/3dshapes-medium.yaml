# The paper's CascadeVAE with VP on 3D Shapes, on a tenth of its schedule.
dataset: 3dshapes
model: cascade_vp
budget: medium
metrics: vp,vp_0.5,vp_0.9,vp_paper,factorvae,mig,dci
