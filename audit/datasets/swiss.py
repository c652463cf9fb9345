"""537 Swiss homes over seven weeks of quarter hours, from the R package ResidentialEnergyConsumption 1.1.0."""

from datetime import date
from pathlib import Path
from typing import BinaryIO

from audit.datasets.dataset import Dataset

COMMIT = "f25c0975735dfdb831b82b44048844f63586913d"
# The tables hold weeks 44 to 50 without dates. The year is that of the package's weather for these weeks.
FIRST_DAY = date.fromisocalendar(2018, 44, 1)
SLOTS = 96


def convert(folder: Path, readings: BinaryIO, labels: BinaryIO) -> None:
    """Each week is a table with a row for each home. The survey's `heating_type` tells who has a heat pump."""
    import numpy as np
    import pandas as pd
    import rdata

    from audit.data.readings import Readings
    from audit.data.writers import write_readings

    weeks = rdata.read_rda(folder / "elcons_15min.rda")["elcons_15min"]
    homes = pd.concat([weeks[week].set_index("VID") for week in sorted(weeks)], axis=1)
    kwh = homes.to_numpy(np.float32).reshape(len(homes), -1, SLOTS)
    write_readings(readings, [Readings(kwh, homes.index.astype(str).to_numpy(object), FIRST_DAY)])

    survey = rdata.read_rda(folder / "heatinginfo_15min.rda")["heatinginfo_15min"]
    survey["has_heat_pump"] = survey["heating_type"].str.contains("heat pump").astype("Int8")
    survey.rename(columns={"VID": "household_id"}).to_csv(labels, index=False)


SWISS = Dataset(
    name="swiss",
    credit=(
        "Residential Energy Consumption Dataset, by Andreas Weigert, Konstantin Hopf, Nicolai Weinig and Thorsten "
        "Staake (2020), University of Bamberg, reshaped and dated here. It and whatever is adapted from it are under "
        'CC BY-SA 4.0. Please cite their paper "Detection of heat pumps from smart meter and open data".'
    ),
    url=f"https://raw.githubusercontent.com/cran/ResidentialEnergyConsumption/{COMMIT}/data/",
    sha256={
        "elcons_15min.rda": "54a647561b4bd7db0ce080f17d108495d12128fd4316ef3d8bf83d859d83bbfd",
        "heatinginfo_15min.rda": "84290d7d3912893e38895f8a04004c976785005589e2e796e86449133b4af12d",
    },
    labelled_secret="heat-pump",
    convert=convert,
)
