# VPGAN-0.1 of Table 8. The supplement gives no generator for this data set.
dataset: dsprites
model: vpgan
budget: paper
layers: hierarchical64
vp_weight: 0.1
