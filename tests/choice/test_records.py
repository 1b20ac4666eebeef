import pandas as pd
import pytest

import basketlab as bl
from basketlab.choice.records import read_prices

WIDE = """customer,pasta_offered,pasta_choice,sauce_offered,sauce_choice
c1,penne|orzo,penne,pesto,pesto
c2,orzo,,pesto|ragù,ragù
c3,penne|orzo,penne,pesto,pesto
"""
LONG = """Customer ID,Category,Alternative,Available,Chosen
c1,pasta,penne,1,1
c1,pasta,orzo,1,0
c1,sauce,pesto,yes,TRUE
c1,sauce,ragù,0,0
c2,pasta,penne,0,0
c2,pasta,orzo,1,0
c2,pasta,No purchase,1,1
c2,sauce,pesto,1,
c2,sauce,ragù,1,1
c3,sauce,pesto,1,1
c3,pasta,orzo,1,0
c3,pasta,penne,1,1
"""
ROWS = [["orzo", "", "pesto|ragù", "ragù", 1], ["orzo|penne", "penne", "pesto", "pesto", 2]]
PRICES = "product,price\npenne,1.5\norzo,2\npesto,3.25\nragù,4\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "file.csv").write_text(text, encoding)
        return tmp_path / "file.csv"

    return save


def rows(source):
    return bl.read_records(source).to_frame().values.tolist()


@pytest.mark.parametrize(
    "text",
    [
        WIDE,
        LONG,
        WIDE.replace(",", ";"),
        WIDE.replace(",", "\t"),
        WIDE.replace("|", " | "),
        WIDE.replace("pasta_offered", "Pasta Offered"),
        WIDE.replace("c3,penne|orzo,penne", "c3,penne|orzo,PENNE"),
        WIDE.replace("c2,orzo,", "c2,Orzo,none"),
        WIDE.replace("c2,orzo,", "c2,orzo,NA"),
        WIDE + "Total,,,,\n",
        LONG + "Total,,,10,6\n",
        "Choices in May\n\n" + WIDE + ",,,,\n",
        "Report,May,2024,shop,4\n" + WIDE.replace("customer", "who"),
        WIDE.replace("penne|orzo", "\"('penne', 'orzo')\""),
        LONG.replace("TRUE", "WAHR"),
        "Choices in May\n\n" + LONG.replace(",", ";"),
    ],
)
def test_every_form_gives_the_same_records(saved, text):
    assert rows(saved(text)) == rows(saved(text, "cp1252")) == ROWS


@pytest.mark.parametrize("form", ["frame", "csv", "parquet", "xlsx"])
def test_offers_may_be_lists(tmp_path, form):
    frame = pd.DataFrame({"offered": [[1, 10], [2], [1]], "choice": [10, None, None]})
    path = tmp_path / f"lists.{form}"
    if form != "frame":
        getattr(frame, f"to_{form.replace('xlsx', 'excel')}")(path, index=False)
    records = bl.read_records(frame if form == "frame" else path)
    assert records.categories["products"].products == ("1", "2", "10")
    assert records.groups("products")[0].counts.sum(axis=0).tolist() == [2, 0, 0, 1]


def test_ids_stay_text(saved):
    text = "a_offered,a_choice\n007|7|NA|1e5|0,NA\n007|7,007\n0|7,0\nx|X,X\n"
    records = bl.read_records(saved(text))
    assert len(records.categories["a"].products) == 7
    assert set(records.to_frame().a_choice) == {"NA", "007", "0", "X"}


def test_the_audit_says_what_happened_and_names_no_customer(saved):
    audit = bl.read_records(saved(WIDE.replace("c2,orzo,", "c2,Orzo,none"))).audit
    found = dict(zip(audit.finding, audit.detail, strict=True))
    assert found["Columns not used"] == "customer"
    assert found["Spellings merged"] == "pasta: orzo, Orzo"
    assert found["Read as no purchase"] == "pasta: none"
    assert found["Never chosen, and kept"] == "pasta: orzo"
    assert found["Forced choice"].startswith("sauce")
    assert "c1" not in audit.to_csv()


def test_a_product_that_nobody_saw_is_left_out(saved):
    records = bl.read_records(saved(LONG + "c1,pasta,fusilli,0,0\n"))
    assert records.to_frame().values.tolist() == ROWS
    assert "pasta: fusilli" in records.audit.detail.tolist()


def test_one_customer_may_choose_on_several_occasions(saved):
    text = "id,task,alt,choice\n1,1,a,1\n1,1,b,0\n1,2,a,0\n1,2,b,1\n"
    assert rows(saved(text)) == [["a|b", "a", 1], ["a|b", "b", 1]]


@pytest.mark.parametrize(
    "text",
    [
        "chid,alt,mode\n1,a,TRUE\n1,b,FALSE\n2,b,TRUE\n",
        "id,alt,CHOICE,AV\n1,a,a,1\n1,b,a,1\n2,a,b,0\n2,b,b,1\n",
        "obsID,alt,product,choice,n\n1,1,a,1,2\n1,2,b,0,2\n2,1,b,1,1\n",
    ],
)
def test_the_long_forms_of_other_tools(saved, text):
    assert sorted(rows(saved(text))) == [["a|b", "a", 1], ["b", "b", 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,alt,choice\n1,a,a\n2,b,a\n", "row 3.*not offered"),
        (WIDE.replace("c2,orzo,", "\nc2,orzo,penne"), "row 4, column 'pasta_choice'.*not offered"),
        (WIDE.replace("c2,orzo,", "c2,orzo,rice"), "row 3.*'rice' was chosen but not offered"),
        (WIDE.replace("|", ";"), "row 2.*needs a bar"),
        (WIDE.replace("sauce_choice", "sauce"), "no 'sauce_choice'"),
        ("a_offered,a_choice,count\nx,x,2\nx,,-1\n", "row 3.*not a count"),
        ("a_offered,a_choice,count\nx,x,2.5\n", "row 2.*not a count"),
        ("a_offered,a_choice,count\nx,x,0\n", "no customers"),
        ("a_offered,a_choice,count\n,,3\n", "Nothing is ever offered"),
        ("basket,product\n1,a\n", "needs the columns"),
        (LONG.replace("c1,pasta,penne,1", "c1,pasta,penne,0"), "row 2.*not offered"),
        (LONG.replace("c1,pasta,orzo,1,0", "c1,pasta,orzo,1,1"), "row 3.*second choice"),
        (LONG.replace("c3", "c1"), "row 12.*listed twice"),
        (LONG.replace("yes", "maybe"), "row 4.*not a flag"),
        (LONG.replace("c3,sauce", ",sauce"), "row 11.*empty"),
        ("a_offered,a_choice\n" + "|".join(map(str, range(201))) + ",1\n", "limit is 200"),
    ],
)
def test_bad_records_are_named(saved, text, message):
    with pytest.raises(bl.InputError, match=message):
        bl.read_records(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        PRICES,
        PRICES.upper(),
        PRICES.replace(",", ";").replace(".", ","),
        PRICES.replace("price", "Price (€)").replace("3.25", "€3.25") + "rice,\n",
        "category,product,price\npasta,penne,1.5\npasta,orzo,2\nsoup,orzo,9\nsauce,pesto,3.25\n"
        "sauce,ragù,4\n",
    ],
)
def test_prices(saved, text):
    records = bl.read_records(saved(WIDE))
    expected = {"pasta": {"orzo": 2, "penne": 1.5}, "sauce": {"pesto": 3.25, "ragù": 4}}
    assert read_prices(saved(text), records) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PRICES.replace("orzo,2\n", ""), "no price for 'orzo'"),
        (PRICES.replace("orzo,2", "orzo,"), "row 3.*has no price"),
        (PRICES + "orzo,3\n", "row 6.*second price"),
        (PRICES.replace("3.25", "dear"), "row 4.*not a number"),
        (PRICES.replace("price", "colour"), "needs the columns product and price"),
    ],
)
def test_bad_prices_are_named(saved, text, message):
    records = bl.read_records(saved(WIDE))
    with pytest.raises(bl.InputError, match=message):
        read_prices(saved(text), records)
