# The best recipe found for 3D Shapes on a CPU. It is the default one, and the tables call it so.
dataset: 3dshapes
model: cascade_vp
budget: quick
metrics: vp_0.01,factorvae,mig
