# InfoGAN-0.1 of Table 9. The supplement gives no generator for this data set.
dataset: 3dshapes
model: infogan
budget: paper
layers: hierarchical64
info_weight: 0.1
