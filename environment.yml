# conda env create -f environment.yml && conda activate evo_lib
# Keep in step with the dependencies in pyproject.toml, and its extra "lab".
name: evo_lib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - anywidget>=0.9.13
  - chardet>=7.4.3
  - cloudpickle>=3
  - filelock>=3.16
  - ipykernel>=7.4
  - ipython>=7.34
  - ipywidgets>=8.1
  - joblib>=1.4
  - jupyterlab>=4.4
  - lazy-loader>=0.4
  - matplotlib-base>=3.10
  - numba>=0.61.2
  - numpy>=2.1.3
  - pandas>=2.2.3
  - pillow>=11
  - psutil>=5.9.5
  - pyarrow>=18
  - scikit-learn>=1.6.1
  - scipy>=1.15
  - threadpoolctl>=3.5
  - pytorch-cpu>=2.6
  - tqdm>=4.67.1
  - pip
  - pip:
      # conda-forge's builds of these three are too old.
      - cmaes>=0.12
      - loky>=3.7
      - python-calamine>=0.12
      - --editable .[lab]
