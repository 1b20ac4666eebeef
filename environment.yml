# conda env create -f environment.yml && conda activate basketlab
# constraints.txt has the exact versions behind the committed results.
name: basketlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.13
  - jupyterlab>=4
  - jupytext>=1.16
  - matplotlib-base>=3.9
  - networkx>=3.3
  - numba>=0.61
  - numpy>=2
  - pandas>=3
  - papermill>=2.6
  - pulp>=3.3.1,<4
  - scipy>=1.15
  - seaborn>=0.13
  - statsmodels>=0.14
  - pip
  # basketlab itself, and the rest of what pyproject.toml lists, causal-learn among it.
  - pip:
      - --editable .[test]
