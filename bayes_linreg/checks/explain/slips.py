"""What is known of an sd that came out wrong."""

from collections.abc import Iterator

import numpy as np

SAME = 3e-7  # float32 constants are off by less

# What the sd comes out as when the sd that was meant is misused, and the cure.
SLIPS = (
    (2.0, "that is its square, and `pm.Normal` takes an sd, not a variance"),
    (0.5, "that is its square root, as when an sd is given for a variance or a covariance"),
    (-1.0, "that is its reciprocal, as when `tau`, which is 1/sd², is given a variance"),
    (-0.5, "that is what comes of giving the sd to `tau`, which is 1/sd²"),
    (-2.0, "that is 1/sd², and `pm.Normal` takes an sd, not a precision"),
)


def wrong_sd(part: str, found: float, meant: float, other: float) -> Iterator[str]:
    if abs(found / meant - 1) <= SAME:
        return
    causes = [why for power, why in SLIPS if abs(np.log(found) - power * np.log(meant)) <= SAME]
    if abs(found / other - 1) <= SAME:
        causes.append(f"that is the {'noise' if part == 'prior' else 'prior'}'s sd")
    cause = f": {'; or else '.join(causes)}" if causes else ""
    yield f"Your {part} has sd {found:.7g} where {meant:.7g} was meant{cause}."
