"""The sizes past which we refuse, before any memory is taken."""

from bayes_linreg.errors import InputError

COLUMNS = 200_000
SHORTER_SIDE = 5_000  # of X: decompositions cost its cube
FACTOR_CELLS = 50_000_000  # min(n, d) · d; the closed forms hold a few arrays of this size
COVARIANCE_WEIGHTS = 10_000
SAMPLED_WEIGHTS = 1_000
SAMPLED_VALUES = 50_000_000  # chains · draws · weights
MAGNITUDE = 1e140  # squares, and sums of them, stay within float64


def require_size(n_rows: int, n_columns: int) -> None:
    shorter = min(n_rows, n_columns)
    if n_columns > COLUMNS or shorter > SHORTER_SIDE or shorter * n_columns > FACTOR_CELLS:
        raise InputError(
            f"X is {n_rows:,} × {n_columns:,}, past the limits: {COLUMNS:,} columns, "
            f"{SHORTER_SIDE:,} on its shorter side, and {FACTOR_CELLS:,} for that side times the "
            "columns. Use fewer columns."
        )
