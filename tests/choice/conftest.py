import json
from pathlib import Path

import pytest

import basketlab as bl


@pytest.fixture
def case():
    """A worked case by its number: the model, its prices and the exact answers."""

    def load(number):
        (path,) = (Path(__file__).parent / "cases").glob(f"{number:02}_*.json")
        found = json.loads(path.read_text())
        given = found["parameters"]
        if "spark" not in given:
            return given, found["expected"]
        model = bl.ChoiceModel.two_category(
            given["lambda"], given["P_primary"], given["spark"], given["P_secondary_given_primary"]
        )
        prices = {"primary": given["price_primary"], "secondary": given["price_secondary"]}
        return model, prices, found["expected"]

    return load
