# VPGAN-hierarchical of Table 14 and Figures 23 to 31.
dataset: celeba
model: vpgan
budget: paper
layers: table14
size: 128
