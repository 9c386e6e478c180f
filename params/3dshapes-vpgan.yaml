# VPGAN-0.1 of Table 9. The supplement gives no generator for this data set.
dataset: 3dshapes
model: vpgan
budget: paper
layers: hierarchical64
vp_weight: 0.1
