# VPGAN-flat of Table 13 and Figures 15 to 22.
dataset: celeba
model: vpgan_flat
budget: paper
layers: table13
size: 128
