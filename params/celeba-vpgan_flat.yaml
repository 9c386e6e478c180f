# VPGAN-flat of Table 13 and Figures 15 to 22.
# vpnb cannot load this data set; -p dataset 3dshapes trains the same networks.
dataset: celeba
model: vpgan_flat
budget: paper
layers: table13
size: 128
