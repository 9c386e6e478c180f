# InfoGAN of Figures 7 to 14, with the generator of Table 14.
# vpnb cannot load this data set; -p dataset 3dshapes trains the same networks.
dataset: celeba
model: infogan
budget: paper
layers: table14
size: 128
