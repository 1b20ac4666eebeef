import numpy as np
import pytest

import basketlab as bl
from basketlab.baskets.simulate import random_world
from basketlab.lab.panels import load_panels


@pytest.mark.parametrize("columns", [[], ["customer"], ["customer", "channel"]])
def test_a_file_is_split_by_customer_and_by_channel(tmp_path, columns):
    bought = random_world(0, sizes=[4, 4]).draw(1500).stack()
    lines = bought[bought > 0].index.to_frame(name=["basket", "product"])
    lines = lines.assign(customer=lines["basket"] % 90)
    lines["channel"] = np.where(lines["basket"] % 7 < 2, "web", "shop")
    lines[["basket", "product", *columns]].to_csv(tmp_path / "till.csv", index=False)
    lab = bl.Lab("04", output_dir=str(tmp_path), file=str(tmp_path / "till.csv"))

    (panel,) = load_panels(lab).values()
    assert len(panel.sample) + len(panel.held_out) == lines["basket"].nunique()
    assert list(panel.contexts()) == (["shop", "web"] if "channel" in columns else [])
    if columns:
        assert set(panel.sample.trips["customer"]).isdisjoint(panel.held_out.trips["customer"])
