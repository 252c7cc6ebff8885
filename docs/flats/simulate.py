"""Write the two tables of the worked analysis. No flat in them is real, so the truth is known: it is `true_rent`."""

from pathlib import Path

import numpy as np
import pandas as pd

BUILDINGS = 40
FLATS = 320
PER_SQUARE_METRE = 11
PER_KM = -40
CONDITIONS = {"Worn": -120, "Fair": 0, "Renovated": 180}
BUILDING_SD = 90
NOISE_SD = 70

NEW_FLATS = """\
building,area,floor,condition,km_to_centre,photos
B02,62,3,Renovated,{km},8
B41,62,3,Renovated,{km},8
B02,-999,3,Renovated,{km},8
B02,190,3,Renovated,{km},8
"""


def floor_premium(floor):
    """The first few floors add much, and higher ones hardly any more."""
    return 300 * (1 - np.exp(-floor / 2.5))


def true_rent(flats):
    """Without the building's own effect and the noise. The number of photos in the advert plays no part."""
    return (
        500
        + PER_SQUARE_METRE * flats["area"]
        + floor_premium(flats["floor"])
        + flats["condition"].map(CONDITIONS)
        + PER_KM * flats["km_to_centre"]
    )


def simulate(rng, flats=FLATS, buildings=BUILDINGS):
    building = np.sort(rng.integers(buildings, size=flats))
    table = pd.DataFrame(
        {
            "building": [f"B{number + 1:02}" for number in building],
            "area": rng.integers(35, 111, flats),
            "floor": rng.integers(0, 13, flats),
            "condition": rng.choice(list(CONDITIONS), flats),
            "km_to_centre": rng.uniform(0.5, 10, buildings).round(1)[building],
            "photos": rng.integers(1, 21, flats),
        }
    )
    of_building = rng.normal(0, BUILDING_SD, buildings)[building]
    noise = rng.normal(0, NOISE_SD, flats)
    return table.assign(rent=(true_rent(table) + of_building + noise).round().astype(int))


def as_typed(table, rng):
    """The table as someone might have typed it: some labels in another case, and -999 for an unknown area."""
    typed = table.copy()
    for change_case in (str.lower, str.upper):
        rows = rng.choice(len(typed), 25, replace=False)
        typed.loc[rows, "condition"] = typed.loc[rows, "condition"].map(change_case)
    typed.loc[rng.choice(len(typed), 6, replace=False), "area"] = -999
    return "Flats to let (simulated)\n" + typed.to_csv(index=False, lineterminator="\n")


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    table = simulate(rng)
    km = table.loc[table["building"] == "B02", "km_to_centre"].iloc[0]
    Path(__file__).with_name("flats.csv").write_text(as_typed(table, rng))
    Path(__file__).with_name("new.csv").write_text(NEW_FLATS.format(km=km))
