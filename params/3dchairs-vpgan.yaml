# The VPGAN of Table 15.
# vpnb cannot load this data set; -p dataset 3dshapes trains the same networks.
dataset: 3dchairs
model: vpgan
budget: paper
layers: table15
size: 64
