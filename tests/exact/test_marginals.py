import numpy as np
import pytest
from scipy import stats

from bayes_linreg.errors import InputError
from bayes_linreg.exact.marginals import GammaPower, Moments, NormalMixture, StudentT, normal

LEVELS = np.array([1e-12, 0.025, 0.5, 0.9, 1 - 1e-9])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (normal(1, 2), stats.norm(1, 2)),
        (NormalMixture([0.3, 0.7], [1, 1], [2, 2]), stats.norm(1, 2)),
        (StudentT(1, 2, 3.5), stats.t(3.5, 1, 2)),
        (StudentT(1, 2, 2), stats.t(2, 1, 2)),
        (StudentT(1, 2, 1e7), stats.t(1e7, 1, 2)),
        (GammaPower(3, 2, -1), stats.invgamma(3, scale=2)),
        (GammaPower(1.5, 2, -1), stats.invgamma(1.5, scale=2)),
        (GammaPower(2, np.sqrt(2), 0.5), stats.chi(4)),
    ],
)
def test_against_scipy(ours, theirs):
    values = theirs.ppf(LEVELS)
    assert isinstance(ours.mean, float) and isinstance(ours.cdf(1), float)
    assert (ours.mean, ours.sd) == pytest.approx((theirs.mean(), theirs.std()))
    assert ours.quantile(LEVELS) == pytest.approx(values)
    assert ours.interval(0.8) == pytest.approx(theirs.interval(0.8))
    for name in "pdf", "cdf", "sf":
        assert getattr(ours, name)(values) == pytest.approx(getattr(theirs, name)(values), 1e-7, 0)
    assert ours.cdf([-np.inf, np.inf]).tolist() == [0, 1]
    assert ours.pdf([-np.inf, np.inf]).tolist() == [0, 0]


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_quantiles_of_a_mixture_with_gaps_and_sds_of_every_size(unit):
    rng = np.random.default_rng(0)
    p, means = rng.dirichlet(np.full(6, 0.3)), rng.normal(0, 30, (6, 4, 5))
    sds = np.exp(rng.normal(0, 3, means.shape))
    mixture = NormalMixture(p, unit * means, unit * sds)
    values = mixture.quantile(LEVELS[:, None, None]) / unit
    below = np.einsum("k,qkij->qij", p, stats.norm.cdf(values[:, None], means, sds))
    assert below == pytest.approx(np.broadcast_to(LEVELS[:, None, None], below.shape), 1e-7, 0)
    square = np.tensordot(p, means**2 + sds**2, 1) - np.tensordot(p, means, 1) ** 2
    assert mixture.sd / unit == pytest.approx(np.sqrt(square))
    assert mixture[1, 2].quantile(0.9) / unit == pytest.approx(values[3, 1, 2])
    assert mixture[:, 0].shape == (4,)


def test_an_sd_of_zero_is_a_point_mass():
    for marginal in normal([1, 2], [0, 1]), StudentT([1, 2], [0, 1], 1):
        assert marginal.cdf([[0.9, 2], [1, 2]]).tolist() == [[0, 0.5], [1, 0.5]]
        assert marginal[0].interval() == (1, 1)
        assert (marginal[0].mean, marginal[0].sd, marginal[0].pdf(0)) == (1, 0, 0)
    assert NormalMixture([0.5, 0.5], [0, 9], [0, 1]).quantile(0.3) == pytest.approx(0, abs=1e-12)


def test_missing_moments_survive_indexing_and_printing():
    mixture = NormalMixture([1.0], [[0, 1]], [[1, 1]], Moments([np.nan, 1], [np.inf, 1]))
    assert repr(mixture[0]) == "Marginal(mean=nan, sd=inf)"


@pytest.mark.parametrize(
    ("method", "argument"),
    [("cdf", [1, 2, 3]), ("pdf", "a"), ("sf", None), ("quantile", 1), ("interval", 95)],
)
def test_bad_arguments(method, argument):
    with pytest.raises(InputError):
        getattr(normal([1, 2], 1), method)(argument)


def test_the_cdf_at_many_values_is_the_cdf_at_each():
    rng = np.random.default_rng(0)
    p, means, sds = np.full(50, 0.02), rng.normal(size=(50, 2)), rng.lognormal(0, [0.2, 2], (50, 2))
    values = rng.standard_t(3, (2, 1000, 2))
    expected = np.einsum("k,ijkl->ijl", p, stats.norm.cdf(values[:, :, None], means, sds))
    assert NormalMixture(p, means, sds).cdf(values) == pytest.approx(expected, rel=1e-8, abs=0)
