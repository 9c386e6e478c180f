# The environment of pyproject.toml, from conda-forge. Create it from the project's folder:
#   micromamba create -f environment.yml    (or: conda env create -f environment.yml)
name: vpnb
channels:
  - conda-forge
dependencies:
  - python=3.11
  - beautifulsoup4>=4.12
  - click>=8.1
  - cloudpickle>=3.0
  - filelock>=3.13
  - h5py>=3.10
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - matplotlib-base>=3.8
  - nbval>=0.11
  - numpy>=2.0
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=10.1
  - pytorch>=2.11
  - pyyaml>=6.0
  - safetensors>=0.4
  - scikit-learn>=1.5
  - scipy>=1.13
  - submitit>=1.5
  - tqdm>=4.66
  - hatchling
  - hypothesis
  - mypy
  - pytest
  - pytest-xdist
  - ruff
  - transformers>=4.45
  - types-pyyaml
  - types-tqdm
  - pip
  - pip:
      - playwright
      - --editable .
