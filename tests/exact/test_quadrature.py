import numpy as np
import pytest
from scipy import integrate as adaptive
from scipy import special, stats

from bayes_linreg.errors import InputError
from bayes_linreg.exact.marginals import Moments
from bayes_linreg.exact.quadrature import Unknown, integrate

LEVELS = np.array([1e-4, 0.025, 0.5, 0.975, 0.9999])
LINE = np.column_stack([np.ones(5), [0, 1, 2, 3, 5]]), np.array([1.0, 3, 2, 5, 7])
LEVEL = np.ones((12, 1)), np.tile([8.7, 8.9, 9.1, 9.3], 3)


def regression(X, y):
    """The log evidence, and the weights' means and sds, for columns of σ and s."""
    U, e, Vt = np.linalg.svd(X, full_matrices=False)
    b, (n, d) = U.T @ y, X.shape

    def evidence(sigma, s):
        v = sigma**2 + (s * e) ** 2
        rest = (n - d) * np.log(sigma**2) + np.sum((y - U @ b) ** 2) / sigma**2
        return -(np.sum(np.log(v) + b**2 / v, axis=1) + rest[:, 0] + n * np.log(2 * np.pi)) / 2

    def weights(sigma, s):
        v = sigma**2 + (s * e) ** 2
        return (s**2 * e * b / v) @ Vt, np.sqrt(((sigma * s) ** 2 / v) @ Vt**2)

    return evidence, weights


def chi(dof, unit=1.0):
    """The log density, up to a constant, of scales for which dof·(unit/scale)² is χ²."""
    return lambda x: np.sum(-(dof + 1) * np.log(x / unit) - dof / 2 * (unit / x) ** 2, axis=1)


def marginal_of(found, f):
    return found.marginal(f if callable(f) else lambda x: x[:, f])[0]


def mixture_of(found, given):
    average = found.average(lambda x: Moments(*given(x)))
    return average.marginal(), average.errors.max()


def scales(count, *hints):
    return [Unknown(name, hints=hints) for name in "abcd"[:count]]


@pytest.fixture(scope="module")
def hierarchical():
    evidence, weights = regression(*LINE)
    prior = stats.halfnorm(scale=2).logpdf
    found = integrate(lambda x: evidence(x[:, :1], x[:, 1:]) + prior(x).sum(1), scales(2, 1, 2))
    return found, mixture_of(found, lambda x: weights(x[:, :1], x[:, 1:]))


def test_a_heavy_tailed_prior_on_the_noise():
    evidence, weights = regression(*LINE)
    found = integrate(
        lambda x: evidence(x, 20) + stats.halfcauchy.logpdf(x[:, 0], 0, 10), scales(1)
    )
    mixture, error = mixture_of(found, lambda x: weights(x, 20))
    assert found.log_integral == pytest.approx(-16.56149913, abs=1e-8)
    assert marginal_of(found, 0).mean == pytest.approx(1.77417759, abs=1e-8)
    assert mixture.mean == pytest.approx([1.00913912, 1.17651490], abs=1e-8)
    assert mixture.sd == pytest.approx([1.60067951, 0.57920353], abs=1e-8)
    assert mixture[1].interval() == pytest.approx((0.0586367, 2.2972974), abs=1e-7)
    assert error < 1e-7


def test_two_scales_include_the_mass_where_the_prior_sd_vanishes(hierarchical):
    found, (mixture, error) = hierarchical
    assert found.log_integral == pytest.approx(-11.11309565, abs=1e-8)
    assert marginal_of(found, lambda x: x).mean == pytest.approx([1.28111369, 1.59890872], abs=1e-8)
    assert mixture.mean == pytest.approx([0.80137188, 1.18920160], abs=1e-8)
    assert mixture.sd == pytest.approx([0.76555342, 0.30369908], abs=1e-8)
    assert error < 1e-6
    assert [len(peaks) for peaks in found.peaks.values()] == [1, 1]


def test_the_penalty_has_quantiles_but_no_mean(hierarchical):
    found, _ = hierarchical
    evidence, _ = regression(*LINE)
    penalty = marginal_of(found, lambda x: (x[:, 0] / x[:, 1]) ** 2)
    assert penalty.mean == penalty.sd == np.inf
    # Brute force in log s and log(σ/s), where the event is a half plane.
    x, weight = special.roots_legendre(300)
    low, high = -9, np.log(penalty.quantile(0.9)) / 2
    s, ratio = np.meshgrid(np.exp(5 * x - 2), np.exp(low + (high - low) * (x + 1) / 2))
    s, sigma = s.reshape(-1, 1), (s * ratio).reshape(-1, 1)
    prior = stats.halfnorm.pdf(s, 0, 2) * stats.halfnorm.pdf(sigma, 0, 2) * s * sigma
    density = (np.exp(evidence(sigma, s) + 11.11309565) * prior[:, 0]).reshape(300, 300)
    assert weight @ density @ weight * 5 * (high - low) / 2 == pytest.approx(0.9, abs=1e-6)


def test_two_peaks():
    evidence, weights = regression(*LEVEL)
    found = integrate(lambda x: evidence(x, 1) + stats.halfcauchy.logpdf(x[:, 0]), scales(1))
    mixture, _ = mixture_of(found, lambda x: weights(x, 1))
    assert found.log_integral == pytest.approx(-44.15625824, abs=1e-8)
    assert (mixture.mean[0], mixture.sd[0]) == pytest.approx((6.71657739, 3.34947530), abs=1e-8)
    assert marginal_of(found, 0).cdf(1.5) == pytest.approx(0.685, abs=5e-4)
    assert np.ravel(found.peaks["a"]) == pytest.approx([0.25, 0.685, 7, 0.315], rel=0.05)


@pytest.mark.parametrize("count", [1, 2])
def test_two_narrow_peaks_far_apart(count):
    def log_density(x):
        near, far = (stats.lognorm.logpdf(x, 0.05, scale=at).sum(1) for at in (0.1, 30))
        return np.logaddexp(near + np.log(0.99), far + np.log(0.01))

    found = integrate(log_density, scales(count, 0.1, 10))
    assert found.log_integral == pytest.approx(0, abs=1e-8)
    assert marginal_of(found, 0).sf(1) == pytest.approx(0.01, abs=1e-7)


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize(("dof", "unit"), [(3, 1), (30, 1e-100), (1e6, 1e100)])
def test_marginals_against_chi_squared(count, dof, unit):
    found = integrate(chi(dof, unit), scales(count, 30 * unit))
    tolerance = 1e-6 if count < 3 else 1e-4
    values, last = unit * np.sqrt(dof / stats.chi2.isf(LEVELS, dof)), marginal_of(found, count - 1)
    assert last.cdf(values) == pytest.approx(LEVELS, abs=tolerance)
    assert last.cdf(last.quantile(LEVELS)) == pytest.approx(LEVELS, abs=1e-12)
    squares = dof * (unit / values[1:4]) ** 2
    density = stats.chi2.pdf(squares, dof) * 2 * squares
    assert last.pdf(values[1:4]) * values[1:4] == pytest.approx(density, rel=30 * tolerance)
    variance = (found.nodes[:, 0] / unit) ** 2 - dof / (dof - 2)
    assert abs(found.probabilities @ variance) <= found.error(variance) + 1e-12
    if count > 1:
        ratio = marginal_of(found, lambda x: (x[:, 0] / x[:, 1]) ** 2)
        assert ratio.cdf(stats.f.ppf(LEVELS, dof, dof)) == pytest.approx(LEVELS, abs=tolerance)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_draws_are_continuous_and_follow_the_density(count):
    draws = integrate(chi(5), scales(count)).draw(100_000, np.random.default_rng(0))
    assert len(np.unique(draws[:, 0])) == len(draws)
    assert stats.kstest(np.sum(5 / draws**2, axis=1), stats.chi2(5 * count).cdf).pvalue > 0.001


@pytest.mark.parametrize(
    ("distribution", "hints"),
    [
        (stats.uniform(2, 5), ()),
        (stats.beta(0.5, 30), ()),
        (stats.truncnorm(-9, -8, loc=10), (1.5,)),
        (stats.expon(3, 1e-4), (4,)),
        (stats.weibull_max(2, loc=-3), ()),
        (stats.t(3, 1e6, 0.1), (0, 2.5)),
        (stats.gamma(0.3), (1,)),
    ],
)
def test_every_kind_of_support(distribution, hints):
    unknown = Unknown("x", *distribution.support(), hints)
    found = integrate(lambda x: distribution.logpdf(x[:, 0]), [unknown])
    marginal = marginal_of(found, 0)
    assert found.log_integral == pytest.approx(0, abs=1e-7)
    assert abs(marginal.mean - distribution.mean()) < 1e-6 * distribution.std()
    assert marginal.sd == pytest.approx(distribution.std(), rel=1e-6)
    assert marginal.cdf(distribution.ppf(LEVELS)) == pytest.approx(LEVELS, abs=1e-6)


def test_a_curved_ridge_where_only_the_total_variance_is_known():
    def radial(r):
        return -200 * np.log(r) - 100 / r**2 + 100 - r**2 / 8

    found = integrate(lambda x: radial(np.hypot(*x.T)), scales(2, 1))
    exact = adaptive.quad(lambda r: np.exp(radial(r)) * r * np.pi / 2, 0.5, 3, epsabs=0)[0]
    assert found.log_integral == pytest.approx(np.log(exact), abs=1e-8)
    angle = marginal_of(found, lambda x: np.arctan2(*x.T))
    assert angle.cdf(LEVELS * np.pi / 2) == pytest.approx(LEVELS, abs=1e-6)


def test_a_kink_converges_slowly_and_the_error_says_so():
    unknowns = [Unknown("x", -np.inf, np.inf, (0.3, 2)), Unknown("s")]
    found = integrate(lambda x: -np.abs(x[:, 0]) - x[:, 1] - np.log(2), unknowns)
    assert abs(found.log_integral) <= found.error(np.ones(len(found.nodes))) < 1e-3


def test_a_function_that_is_not_monotone():
    found = integrate(lambda x: -(x[:, 0] ** 2) / 2, [Unknown("x", -np.inf)])
    square = marginal_of(found, lambda x: x[:, 0] ** 2)
    assert square.cdf(stats.chi2.ppf(LEVELS[1:], 1)) == pytest.approx(LEVELS[1:], abs=1e-5)


@pytest.mark.parametrize(
    ("dof", "finite"), [(1, [0, 0]), (1.1, [1, 0]), (2, [1, 0]), (2.2, [1, 1])]
)
def test_moments_exist_only_below_the_degrees_of_freedom(dof, finite):
    found = integrate(chi(dof), scales(1))
    assert list(found.finite_moments(lambda x: x[:, 0])) == finite
    mixture, error = mixture_of(found, lambda x: (np.zeros(len(x)), x[:, 0]))
    assert np.isfinite([mixture.mean, mixture.sd]).tolist() == finite
    assert mixture.quantile(LEVELS) == pytest.approx(stats.t.ppf(LEVELS, dof), rel=1e-7, abs=1e-9)
    if dof > 2:
        assert abs(mixture.sd / stats.t.std(dof) - 1) <= error < 1e-6


def test_a_log_scale_on_the_real_line_has_its_tail_tested_before_it_overflows():
    found = integrate(lambda x: chi(2)(np.exp(x)) + x[:, 0], [Unknown("log σ", -np.inf)])
    assert list(found.finite_moments(lambda x: np.exp(x[:, 0]))) == [True, False]


@pytest.mark.parametrize(
    ("log_density", "count", "where"),
    [
        (lambda x: -np.log(x[:, 0]), 1, "a → 0"),
        (lambda x: -np.log(x[:, 0]) - x[:, 0] ** -2, 1, "a → ∞"),
        (lambda x: np.zeros(len(x)), 1, "a → ∞"),
        (lambda x: chi(9)(x[:, :1]) - np.log(x[:, 1]) - x[:, 1], 2, "b → 0"),
        (lambda x: -(np.log(x[:, 0] / x[:, 1]) ** 2) - (1 / x).sum(1), 2, "a → ∞ and b → ∞"),
        # A plateau far below the peak still has an infinite integral.
        (lambda x: np.logaddexp(chi(99)(x), -900 - np.log(x[:, 0]) - x[:, 0]), 1, "a → 0"),
    ],
)
def test_an_improper_posterior_is_refused_with_its_end(log_density, count, where):
    with pytest.raises(InputError, match=f"improper.* as {where}\\."):
        integrate(log_density, scales(count))


def test_a_density_that_stops_short_is_refused():
    with pytest.raises(InputError, match="a → ∞"):
        integrate(lambda x: np.where(x[:, 0] < 1, -x[:, 0], np.nan), scales(1))
    with pytest.raises(InputError, match="zero, or overflows"):
        integrate(lambda x: np.full(len(x), np.nan), scales(1))


@pytest.mark.parametrize("sd", [0.1, 1e-4])
def test_a_steep_density_on_a_bounded_support_is_not_taken_for_improper(sd):
    def log_density(x):
        return stats.norm.logpdf(x @ [[1, 0], [1, 1]], [3, 2], sd).sum(axis=1)

    found = integrate(log_density, [Unknown(name, -50, 50) for name in "ab"])
    assert found.log_integral == pytest.approx(0, abs=1e-7)


def test_a_narrow_second_peak_between_the_points_of_the_scan():
    rng = np.random.default_rng(5)
    X = rng.normal(size=(200, 2))
    evidence, _ = regression(X, X @ [8, -6] + rng.normal(0, 2, 200))
    sigma, s = np.meshgrid(np.arange(0.2, 3, 0.02), np.arange(-25, 1, 0.01))
    grid = np.exp(np.column_stack([sigma.ravel(), s.ravel()]))
    given = evidence(grid[:, :1], grid[:, 1:]) + np.log(grid).sum(axis=1)
    for scale in 0.018, 0.022, 0.026, 0.03:

        def prior(x, scale=scale):
            return stats.halfcauchy.logpdf(x[:, 0]) + stats.halfnorm.logpdf(x[:, 1], 0, scale)

        unknowns = [Unknown("σ", hints=(1, 2, 10)), Unknown("s", hints=(scale, 10))]
        found = integrate(lambda x: evidence(x[:, :1], x[:, 1:]) + prior(x), unknowns)
        expected = special.logsumexp(given + prior(grid)) + np.log(0.02 * 0.01)
        assert found.log_integral == pytest.approx(expected, abs=1e-7)
