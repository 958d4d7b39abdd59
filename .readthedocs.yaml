# The steps of `make docs`, in the environment that Read the Docs makes.
version: 2

build:
  os: ubuntu-24.04
  tools:
    python: "3.13"
    nodejs: "22"
  jobs:
    pre_build:
      - npm ci --omit=dev --no-audit --no-fund
      - python -m docs.site.gather build/source
    build:
      html:
        - python -m sphinx --fail-on-warning --conf-dir docs/site build/source $READTHEDOCS_OUTPUT/html

sphinx:
  configuration: docs/site/conf.py

python:
  install:
    - method: pip
      path: .
      extra_requirements: [docs]
