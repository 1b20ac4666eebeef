"""Write the made-up corner shop: example_baskets.csv and example_products.csv.

Customers differ in taste and trips in size. The only effects of one product on another are those
in EFFECTS, so a report on these files can be checked against the truth.
"""

from pathlib import Path

import numpy as np
import pandas as pd

# By category, causes before their effects: name, base chance of being bought, and price.
RANGE = {
    "Dairy": [
        ("Whole milk", 0.24, 1.45),
        ("Oat drink", 0.16, 1.9),
        ("Eggs", 0.16, 2.4),
        ("Cheddar", 0.12, 3.2),
        ("Yoghurt", 0.11, 1.1),
    ],
    "Bakery": [
        ("White loaf", 0.2, 1.3),
        ("Sourdough", 0.15, 2.8),
        ("Crumpets", 0.09, 1.0),
        ("Tortilla wraps", 0.1, 1.5),
    ],
    "Pasta": [
        ("Spaghetti", 0.11, 1.2),
        ("Penne", 0.09, 1.2),
        ("Tomato sauce", 0.04, 1.8),
        ("Pesto", 0.03, 2.3),
    ],
    "Drinks": [
        ("Tea bags", 0.1, 2.6),
        ("Coffee", 0.12, 4.5),
        ("Gin", 0.07, 16.0),
        ("Tonic water", 0.03, 1.4),
        ("Orange juice", 0.13, 2.1),
    ],
    "Snacks": [
        ("Tortilla chips", 0.1, 1.7),
        ("Salsa", 0.02, 1.6),
        ("Biscuits", 0.09, 1.2),
        ("Chocolate", 0.14, 1.5),
    ],
    "Fresh": [
        ("Bananas", 0.2, 0.9),
        ("Apples", 0.14, 1.9),
        ("Limes", 0.03, 0.8),
        ("Bacon", 0.06, 2.7),
        ("Parmesan", 0.03, 3.6),
        ("Butter", 0.06, 2.2),
    ],
}
EFFECTS = {
    ("Whole milk", "Oat drink"): -0.14,
    ("White loaf", "Sourdough"): -0.13,
    ("Spaghetti", "Tomato sauce"): 0.45,
    ("Penne", "Tomato sauce"): 0.3,
    ("Penne", "Pesto"): 0.3,
    ("Spaghetti", "Parmesan"): 0.25,
    ("Pesto", "Parmesan"): 0.2,
    ("Gin", "Tonic water"): 0.55,
    ("Gin", "Limes"): 0.3,
    ("Tortilla wraps", "Limes"): 0.15,
    ("Tortilla chips", "Salsa"): 0.4,
    ("Tortilla wraps", "Salsa"): 0.25,
    ("Tea bags", "Biscuits"): 0.25,
    ("Coffee", "Biscuits"): 0.15,
    ("Eggs", "Bacon"): 0.2,
    ("Crumpets", "Butter"): 0.35,
    ("Sourdough", "Butter"): 0.15,
}
BASKETS, CUSTOMERS = 4_700, 250

rng = np.random.default_rng(0)
rows = [(category, *product) for category, products in RANGE.items() for product in products]
products = pd.DataFrame(rows, columns=["category", "name", "base", "price"])
products.insert(0, "sku", [f"P{number + 1:02}" for number in products.index])
customer = rng.integers(CUSTOMERS, size=BASKETS)
trip_size = rng.gamma(8, 1 / 8, BASKETS)
bought = {}
for name, base in zip(products["name"], products["base"], strict=True):
    chance = base * trip_size * rng.gamma(6, 1 / 6, CUSTOMERS)[customer]
    chance += sum(effect * bought[i] for (i, j), effect in EFFECTS.items() if j == name)
    bought[name] = rng.random(BASKETS) < chance

receipt, product = np.nonzero(pd.DataFrame(bought).to_numpy())
lines = pd.DataFrame(
    {
        "receipt": 1000 + receipt,
        "customer": [f"C{number:03}" for number in customer[receipt]],
        "channel": np.where(rng.random(BASKETS) < 0.3, "web", "shop")[receipt],
        "sku": products["sku"].to_numpy()[product],
        "qty": np.where(rng.random(len(receipt)) < 0.003, -1, rng.geometric(0.85, len(receipt))),
    }
)
products["unit_margin"] = (products["price"] * rng.uniform(0.15, 0.4, len(products))).round(2)
products["space"] = rng.integers(1, 4, len(products))
products["current"] = np.where(products["base"] >= 0.1, "yes", "no")
folder = Path(__file__).parent
lines.to_csv(folder / "example_baskets.csv", index=False)
products.drop(columns="base").to_csv(folder / "example_products.csv", index=False)
