# The VPGAN of Table 15.
dataset: 3dchairs
model: vpgan
budget: paper
layers: table15
size: 64
