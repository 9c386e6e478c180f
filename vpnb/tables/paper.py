"""The paper's own figures, times 100, from Tables 6 to 9 of its supplement."""

# The VP score at η = 0.01, 0.5 and 0.9.
RATIOS = {
    "dsprites": {"beta_vae": ["42.2", "89.4", "97.1"], "cascade_vae": ["62.4", "95.8", "98.5"]},
    "3dshapes": {"beta_vae": ["39.7", "87.5", "98.2"], "cascade_vae": ["70.6", "97.1", "99.4"]},
}
# The FactorVAE and VP scores. InfoGAN's on 3D Shapes is blank in our copy of the supplement.
COMPARISONS = {
    "dsprites": {
        "cascade_vae": ["91.3 ± 7.4", "59.2 ± 4.6"],
        "infogan": ["62.7 ± 5.2", "24.3 ± 6.9"],
        "vpgan": ["69.5 ± 4.7", "38.8 ± 5.1"],
    },
    "3dshapes": {
        "cascade_vae": ["94.7 ± 2.1", "62.3 ± 4.9"],
        "infogan": ["", "31.7 ± 7.9"],
        "vpgan": ["74.1 ± 3.2", "57.2 ± 6.5"],
    },
}
# The weight and the number of runs. It does not give the number of the VAEs' runs.
RUNS = dict.fromkeys(["infogan", "vpgan"], ("λ = 0.1", "3"))
