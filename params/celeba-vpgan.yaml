# VPGAN-hierarchical of Table 14 and Figures 23 to 31.
# vpnb cannot load this data set; -p dataset 3dshapes trains the same networks.
dataset: celeba
model: vpgan
budget: paper
layers: table14
size: 128
