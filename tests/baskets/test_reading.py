import tracemalloc

import numpy as np
import pandas as pd
import pytest

import basketlab as bl
from basketlab.resources import DATA


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "till.csv").write_text(text, encoding="utf-8")
        return bl.read_baskets(tmp_path / "till.csv", **options)

    return read


@pytest.fixture(scope="module")
def lines():
    table = pd.read_csv(DATA / "example_baskets.csv").query("qty > 0")
    return table[table["receipt"] < 2500]


def contents(baskets):
    wide = baskets.wide(list(baskets.products))
    return sorted(sorted(wide.columns[row > 0]) for row in wide.to_numpy())


def found(baskets, finding):
    return baskets.audit.set_index("finding")["count"].get(finding, 0)


def same(first, second):
    pd.testing.assert_frame_equal(first.trips, second.trips)
    pd.testing.assert_frame_equal(first.catalogue, second.catalogue)
    assert (first.quantities != second.quantities).nnz == 0


def test_ids_stay_text(read):
    baskets = read("Order ID,SKU\n1,007\n1,7\n01,NA\n01,1e5\n")
    assert contents(baskets) == [["007", "7"], ["1e5", "NA"]]


def test_only_purchases_count(read):
    baskets = read("invoice,item,qty\n1,a,3\n1,b,0\n1,c,-1\nC2,a,2\n3,a,1\n3,d,1\n3,d,-1\n4,,1\n")
    assert contents(baskets) == [["a"], ["a"]]
    assert found(baskets, "Lines with a zero quantity") == 1
    assert found(baskets, "Lines with a negative quantity") == 3
    assert found(baskets, "Lines of cancelled invoices") == 1
    assert found(baskets, "Lines without a product") == 1
    assert found(baskets, "Products in every basket") == 1


def test_a_credit_note_takes_back_its_own_customers_units(read):
    text = "invoice,customer,item,qty,price\n1,ann,jar,80000,1\n1,ann,lid,4,1\n2,bob,jar,2,1\n"
    text += "3,,lid,5,1\nC4,ann,jar,-80000,1\nC5,ann,lid,1,1\nC6,cy,jar,-9,1\n7,,lid,-5,0\n"
    baskets = read(text)
    assert contents(baskets) == [["jar"], ["jar", "lid"], ["lid"]]
    np.testing.assert_allclose(baskets.quantities.toarray(), [[0, 3], [2, 0], [0, 5]], atol=1e-3)
    assert found(baskets, "Write-offs") == 1
    assert read("order,item,qty\n1,a,6\n2,a,2\n3,a,-4\n").quantities.sum() == 4


def test_a_cancelled_status_is_no_purchase(read):
    assert contents(read("order,item,status\n1,a,paid\n1,b,\n2,c,voided\n2,d,\n")) == [["a", "b"]]
    assert contents(read("order,item,status\n1,a,\n1,b,void\n")) == [["a"]]
    assert contents(read("order,item,status\n1,a,paid\n2,b,Cancelled\n")) == [["a"]]


def test_a_product_on_two_lines_is_one_purchase(read):
    baskets = read("order,item,qty\n1,Green tea,1\n1,green  tea,2\n2,Green tea,1\n")
    assert baskets.counts().to_dict() == {"Green tea": 2}
    assert baskets.quantities.sum() == 4
    assert found(baskets, "Repeated lines") == found(baskets, "Spellings of products") == 1


def test_receipt_numbers_that_restart(read):
    text = "store,date,receipt,item\nN,2024-03-01 09:00,1,a\nN,2024-03-01 09:01,1,b\n"
    text += "S,2024-03-01 09:00,1,c\nS,2024-03-02 09:00,1,d\n"
    with pytest.raises(bl.InputError, match="--basket 'store' --basket 'date' --basket 'receipt'"):
        read(text)
    assert contents(read(text, basket=["store", "date", "receipt"])) == [["a", "b"], ["c"], ["d"]]
    assert found(read(text, basket="receipt"), "Baskets with two values of store") == 1


def test_a_customer_and_a_day_can_be_the_basket(read):
    baskets = read("member,day,item\n7,1,a\n7,1,b\n7,2,a\n", basket=["member", "day"])
    assert contents(baskets) == [["a"], ["a", "b"]]
    assert baskets.trips["customer"].tolist() == ["7", "7"]


def test_a_basket_with_two_customers_is_split_and_reported(read):
    baskets = read("order,customer,item\n1,ann,a\n1,bob,b\n2,ann,a\n2,,b\n3,NULL,c\n")
    assert contents(baskets) == [["a"], ["a", "b"], ["b"], ["c"]]
    assert found(baskets, "Baskets with two customers") == 1
    assert found(baskets, "Baskets without a customer") == 1
    assert "ann" not in baskets.audit.to_csv()


@pytest.mark.parametrize(
    "text",
    [
        "milk,tea\ntea,jam,milk\njam\n",
        "milk;tea;\ntea;jam;milk\n\njam;;\n",
        "sep=;\nmilk;tea\ntea;jam;milk\njam\n",
        "Item 1,Item 2,Item 3\nmilk,tea,\ntea,jam,milk\njam,,\n",
        'order,items\n1,"milk, tea"\n2,"tea,jam,milk"\n3,jam\n',
        "milk,tea,jam\n1,1,0\n1,2,1\n0,0,1\n",
        "id,milk,tea,jam,note\n1,x,x,,\n2,x,x,x,paid\n3,,,x,\nTotal,2,2,2,\n",
        "milk,tea,jam\n1,1e0,0\n1,2e0,1\n0,0e0,1\n",
        "milk,tea,jam\nTrue,True,False\nTrue,True,True\nFalse,False,True\n",
        "Shop report\n\nTRANSACTION_NO,Item Name\n1,milk\n1,tea\n2,tea\n2,jam\n2,milk\n3,jam\n",
        "Name,Lineitem name,Lineitem sku,Receipt Number\n#1,milk,milk,\n#1,tea,,\n#2,tea,,\n"
        "#2,jam,jam,\n#2,milk,milk,\n#3,jam,jam,\n",
        "Item,SKU,Transaction ID\nmilk,,a\ntea,,a\ntea,,b\njam,,b\nmilk,,b\njam,,c\n",
        "N° ticket;Libellé;Qté\n1;milk;1\n1;tea;1\n2;tea;1\n2;jam;1\n2;milk;2\n3;jam;1\n4;x;0\n",
        "TransactionNo,Items\n1,milk\n1,tea\n2,tea\n2,jam\n2,milk\n3,jam\n",
        "order,milk,tea,jam\n1,1,0,0\n1,0,1,0\n2,1,0,0\n2,0,1,0\n2,0,0,1\n3,0,0,1\n",
        "Sum of Qty,Column Labels\nRow Labels,jam,milk,tea,Grand Total\n1,,1,4,5\n2,1,1,1,3\n"
        "3,1,,,1\nGrand Total,2,2,5,9\n",
        "milk,tea,jam\nlitres,-,jars\n1,1,0\n1,2,1\n0,0,1\n",
        "milk,tea,jam\n1,1,$0\n1,1,$2\n0,0,$1\n",
        "milk,tea,,,late\ntea,jam,milk,,\njam,,,,see Ann\n",
    ],
)
def test_each_layout_is_recognised(read, text):
    assert contents(read(text)) == [["jam"], ["jam", "milk", "tea"], ["milk", "tea"]]


FORMS = {
    "margins": lambda wide, lists: pd.crosstab(
        *lists.explode().reset_index().T.values, margins=True
    ),
    "two levels": lambda wide, lists: pd.concat({"qty": wide}, axis=1),
    "other columns": lambda wide, lists: wide.assign(time="09:30", spend=wide.index * 0.37),
    "list of lists": lambda wide, lists: lists.tolist(),
    "lists as text": lambda wide, lists: lists.rename("Product").to_csv(),
    "joined": lambda wide, lists: lists.map(", ".join).rename("Product").to_csv(),
    "numbered columns": lambda wide, lists: lists.reset_index(drop=True).apply(pd.Series).to_csv(),
    "ids and dates": lambda wide, lists: "".join(
        f"{k},2024-03-{k % 9 + 1},{','.join(items)}\n" for k, items in lists.items()
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_tables_as_pandas_makes_them(lines, read, form):
    lines = lines[lines["receipt"] < 1100].drop_duplicates(["receipt", "sku"])
    lists = lines.groupby("receipt")["sku"].agg(list)
    source = FORMS[form](pd.crosstab(lines["receipt"], lines["sku"]), lists)
    baskets = read(source) if isinstance(source, str) else bl.read_baskets(source)
    assert contents(baskets) == sorted(map(sorted, lists))


def test_products_may_have_the_names_of_headings(read):
    assert len(read("item1,item2\nitem2,item3,item1\nitem3\n")) == 3
    assert list(read("Card,Date,Tea\n" + "1,0,1\n0,1,1\n" * 9).products) == ["Card", "Date", "Tea"]
    assert contents(bl.read_baskets([["Tea, green"], ["a|b", 7]])) == [["7", "a|b"], ["Tea, green"]]


def test_a_line_number_is_not_taken_for_the_product(read):
    text = "order,Item #,Item name\n" + "".join(f"{k // 2},{k % 2},p{k % 5}\n" for k in range(20))
    with pytest.raises(bl.InputError, match="--product 'Item name'"):
        read(text)
    assert "name" not in read(text, product="Item #").catalogue


def test_guests_who_share_a_number_are_no_customer(read):
    text = "order,item,customer id\n" + "".join(f"{k},a,{k * (k % 2)}\n" for k in range(40))
    assert found(read(text), "Baskets without a customer") == 20


def test_a_german_till(read):
    baskets = read("Bon-Nr.;Art.-Nr.;Menge;Einzelpreis;Kundennummer\n1;07;2,000;1,50;9\n")
    assert (baskets.quantities.sum(), baskets.catalogue["price"]["07"]) == (2, 1.5)
    assert baskets.trips["customer"].tolist() == ["9"]


def test_ids_before_a_list_are_not_products(read):
    baskets = read("".join(f"C{k % 15},{'milk,tea' if k % 2 else 'tea'}\n" for k in range(40)))
    assert list(baskets.products) == ["milk", "tea"]


@pytest.mark.parametrize("above", ["Ware A,Ware B,Ware C", "March baskets", "Shop,N\n\nx,x,x"])
@pytest.mark.parametrize("numbered", [False, True])
def test_an_unknown_header_or_title_is_no_basket(lines, read, above, numbered):
    lists = lines.groupby("receipt")["sku"].agg(",".join)
    text = "".join(f"{k}," * numbered + f"{items}\n" for k, items in lists.items())
    baskets = read(f"{above}\n{text}")
    same(baskets, read(text))
    assert found(baskets, "Rows above the first basket") == above.count("\n") + 1


def test_a_first_basket_of_rare_products_stays_among_others_like_it(read):
    text = "".join("milk,tea\ntea\n" if k % 9 else f"a{k},b{k},c{k}\n" for k in range(99))
    assert "a0" in read(text, layout="list").products


def test_lines_of_numbers_under_unknown_headings_are_not_taken_as_wide(read):
    rows = [f"{100 + k // 3},{7 + k % 5},{1 + (k % 7 == 0)},{k % 2},0\n" for k in range(90)]
    text = "kvitto,vara,antal,rabatt,retur\n" + "".join(rows)
    with pytest.raises(bl.InputError, match="cannot tell the layout"):
        read(text)
    assert len(read(text, basket="kvitto", product="vara")) == 30


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("totals", [False, True])
def test_a_price_column_of_line_totals_gives_unit_prices(seed, totals):
    rng = np.random.default_rng(seed)
    item, units = rng.integers(8, size=600), rng.choice([1, 1, 1, 2, 3, 12], 600)
    shelf = rng.uniform(1, 9, 8)
    paid = shelf[item] * rng.choice([1, 1, 1, 1, 0.8], 600) * np.where(units == 12, 0.9, 1)
    lines = {"order": np.arange(600) // 3, "item": item, "qty": units}
    baskets = bl.read_baskets(pd.DataFrame(lines).assign(price=paid * units**totals))
    np.testing.assert_allclose(baskets.catalogue["price"], shelf, rtol=0.2)
    assert found(baskets, "Prices read as line totals") == 600 * totals


def test_a_merged_cell_belongs_to_all_its_lines(tmp_path):
    lines = pd.DataFrame({"order": [1, 1, 2], "item": list("abc"), "qty": 1})
    lines.set_index(["order", "item"]).to_excel(tmp_path / "till.xlsx", merge_cells=True)
    assert contents(bl.read_baskets(tmp_path / "till.xlsx")) == [["a", "b"], ["c"]]


def test_a_wide_file_keeps_its_zeros(read):
    baskets = read("a,b,c\n1,0,0\n0,0,0\n1,1,0\n")
    assert contents(baskets) == [[], ["a"], ["a", "b"]]
    assert baskets.audit.set_index("finding")["detail"]["Products in no basket"] == "c"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("foo,bar\n1,a\n1,b\n2,a\n", {}, "foo, bar. Add --basket COLUMN --product COLUMN"),
        ("foo,bar\n1,1\n1,2\n2,1\n3,2\n", {}, "cannot tell the layout"),
        ("member,date,item\n1,2,a\n", {}, "no basket column among member, date, item"),
        ("order_id,invoice_no,sku\n1,2,a\n", {}, "'order_id' or 'invoice_no'.*--basket"),
        ("order,item\n1,a\n", {"product": "iten"}, "Did you mean 'item'"),
        ("order,item\n1,a\n", {"layout": "long"}, "Unknown layout"),
        ("order,item\n" + "1,a\n,b\n" * 20, {}, "row 3: 'order' is empty here and on 19 more"),
        ("order,item\n", {}, "no purchases"),
        ("order,ean\n1,17\n1,4.00638E+12\n", {}, "row 3: a spreadsheet has rounded the ids"),
        ("order,item,qty\n1,a,-1\n", {}, "no purchases"),
        ("order,item,qty\n1,a,1\n1,b,two\n", {}, "till.csv, row 3, column 'qty'"),
    ],
)
def test_errors_name_the_cause_and_the_remedy(read, text, options, message):
    with pytest.raises(bl.InputError, match=message):
        read(text, **options)


def test_keywords_override_and_ignore_columns(read):
    text = "order,trip,item,price,week\n1,9,a,free,3\n2,9,b,1,3\n"
    baskets = read(text, basket="TRIP", price="none", covariates=["week"])
    assert contents(baskets) == [["a", "b"]]
    assert baskets.trips["week"].tolist() == [3]


@pytest.mark.parametrize(
    "days",
    [
        ("2024-03-01", "2024-04-30T10:00:00Z"),
        ("01/03/2024", "30/04/2024"),
        ("3/1/24 9:00 AM", "4/30/24 1:00 PM"),
        ("1 Mar 2024", "30 Apr 2024"),
        ("20240301", "20240430"),
        ("45352", "45412.5"),
    ],
)
def test_dates_become_months(read, days):
    baskets = read("order,item,date\n1,a,{}\n2,a,{}\n".format(*days))
    assert baskets.trips["month"].tolist() == ["2024-03", "2024-04"]


def test_a_date_that_reads_both_ways_is_not_guessed(read):
    baskets = read("order,item,date\n1,a,01/03/2024\n2,a,02/04/2024\n")
    assert "month" not in baskets.trips
    assert found(baskets, "Dates not understood") == 2


def test_order_and_format_do_not_matter(lines, tmp_path):
    lines = lines.assign(customer=lines["customer"].str[1:].astype(float))
    shuffled = lines.sample(frac=1, random_state=0).iloc[:, ::-1]
    shuffled.to_parquet(tmp_path / "a.parquet", row_group_size=500)
    shuffled.to_excel(tmp_path / "a.xlsx", index=False)
    shuffled.to_csv(tmp_path / "a.csv.gz", sep=";", float_format="%d", encoding="utf-16")
    for path in tmp_path.iterdir():
        same(bl.read_baskets(path), bl.read_baskets(lines))


def test_every_layout_gives_the_same_edges(lines, read):
    lines = lines[["receipt", "sku"]]
    wide = pd.crosstab(lines["receipt"], lines["sku"])
    lists = lines.groupby("receipt")["sku"].agg(list)
    listed = read("\n".join(map(",".join, lists)))
    same(listed, read("\n".join(",".join(items[::-1]) for items in lists[::-1])))
    same(listed, bl.read_baskets(wide.iloc[::-1, ::-1]))
    same(listed, bl.read_baskets(lists.to_frame("items")))
    first, second = (bl.discover(b, resamples=0).edges for b in (listed, bl.read_baskets(lines)))
    assert len(first) > 5
    pd.testing.assert_frame_equal(first.iloc[:, :3], second.iloc[:, :3])


def test_products_get_their_commonest_name_and_median_price(read):
    text = "order,sku,description,unit price\n1,a,Tea,2\n2,a,Tea,3\n3,a,damaged,90\n4,a,,0\n"
    assert read(text).catalogue.loc["a"].to_dict() == {"name": "Tea", "price": 3}
    assert read("order,sku,qty,sales value\n1,a,2,5\n").catalogue["price"]["a"] == 2.5


def test_the_product_file(read, tmp_path):
    path = tmp_path / "range.csv"
    path.write_text(
        "Range\n\nSKU;Name;Price;Margin %;Space;In range\n"
        "007;Tea;2,5;20%;1;yes\n7;Jam;;50%;2;\nz;Z\n"
    )
    baskets = read("order,sku,price\n1,007,9\n1,7,4\n2,b,1\n", products=path)
    assert baskets.catalogue["price"].to_dict() == {"007": 2.5, "7": 4, "b": 1}
    assert baskets.catalogue["margin"].dropna().to_dict() == {"007": 0.5, "7": 2}
    assert baskets.catalogue["current"].tolist() == [True, False, False]
    assert found(baskets, "Listed products in no basket") == 1
    assert found(baskets, "Products missing from the product file") == 1


@pytest.mark.parametrize(
    ("products", "message"),
    [
        ({"sku": ["x"], "price": [1]}, "Use the same ids"),
        ({"sku": ["a", "a"], "price": [1, 2]}, "row 2: 'a' is listed twice"),
        ({"sku": ["a"], "price": [-1]}, "negative"),
        ({"sku": ["a"], "price": [2], "margin": [35]}, "'unit margin' or 'margin %'"),
        ({"thing": ["a"], "price": [2]}, "no product column"),
    ],
)
def test_a_bad_product_file(read, products, message):
    with pytest.raises(bl.InputError, match=message):
        read("order,sku\n1,a\n", products=pd.DataFrame(products))


def test_many_baskets_of_many_products_stay_sparse():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"order": np.arange(600_000) // 3, "sku": rng.permutation(600_000) // 12})
    bl.discover(bl.read_baskets(frame[:900]), resamples=0)  # compiles before memory is traced
    tracemalloc.start()
    baskets = bl.read_baskets(frame)
    bl.fit_demand(baskets, bl.discover(baskets, resamples=0)).best_assortment(size=10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert baskets.quantities.shape == (200_000, 50_000)
    assert baskets.quantities.nnz == len(frame.drop_duplicates())
    assert peak < 100e6


def test_public_files(shared_data):
    groceries = bl.read_baskets(shared_data / "groceries.csv")
    assert (*groceries.quantities.shape, groceries.quantities.nnz) == (9835, 169, 43367)
    sold = pd.read_parquet(shared_data / "online-retail.parquet").query("Quantity > 0")
    retail = bl.read_baskets(shared_data / "online-retail.parquet")
    assert retail.counts().to_dict() == sold.groupby("StockCode")["InvoiceNo"].nunique().to_dict()
    # One order of 74,215 jars was cancelled within the hour.
    assert retail.matrix(["23166"], quantities=True).sum() < 4000
