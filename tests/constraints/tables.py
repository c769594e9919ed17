"""Generated loans and insurance policies."""

import numpy as np
import pandas as pd

GRADES = ["A", "B", "C", "D", "E"]
TRUE_RATES = [0.05, 0.12, 0.25, 0.5]


def loans(n=1500, seed=0, null_share=0.0):
    """The risk falls with income on the whole but has a bump, so a free tree is not monotone in it."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": rng.uniform(0, 100, n).round(1),
            "age": rng.integers(18, 80, n),
            "grade": rng.choice(GRADES, n),
            "region": rng.choice(list("nsewxy"), n, p=[0.4, 0.3, 0.2, 0.08, 0.01, 0.01]),
            "owns": rng.random(n) < 0.5,
        }
    )
    score = (
        -frame.income / 40
        + 2 * frame.income.between(55, 70)
        + frame.grade.map(dict(zip(GRADES, [0, 1, 0, 1, 2], strict=True)))
    )
    score += (frame.age < 30) * np.sin(frame.income / 6) * 2 + (frame.region == "s") - frame.owns - 1
    frame["loss"] = score + rng.normal(size=n)
    frame["bad"] = rng.random(n) < 1 / (1 + np.exp(-score))
    for name in ("income", "age", "grade", "region") if null_share else ():
        frame[name] = frame[name].mask(rng.random(n) < null_share)
    return frame


def segment_of(policies):
    return 2 * (policies.age < 30) + policies.area.isin(["city", "port"])


def policies(n=20_000, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 60, n),
            "area": rng.choice(["city", "port", "town", "farm"], n),
            "power": rng.normal(size=n).round(2),
            "colour": rng.choice(list("abcdefgh"), n),
            "years": rng.integers(10, 366, n) / 365,
        }
    )
    return frame.assign(claims=rng.poisson(np.take(TRUE_RATES, segment_of(frame)) * frame.years))
