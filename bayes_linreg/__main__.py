"""`python -m bayes_linreg` is the `bayes-linreg` command."""

from bayes_linreg.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
