# InfoGAN of Figures 7 to 14, with the generator of Table 14.
dataset: celeba
model: infogan
budget: paper
layers: table14
size: 128
