"""Which column of an export holds what."""

from collections.abc import Callable, Iterable, Mapping

from basketlab.errors import InputError
from basketlab.files import Table, heading_key


def _ids(stems: str, french: str = "") -> str:
    endings = ("id", "no", "nr", "num", "number", "nummer", "code", "key", "ref")
    starts = ("id", "n", "no", "num", "numero", "numerode", "nde", "code", "ref")
    names = [stem + ending for stem in stems.split() for ending in endings]
    return " ".join(names + [start + stem for stem in french.split() for start in starts])


_BASKET = "basket order invoice transaction receipt ticket bill trip cart txn trans bon beleg"
_CUSTOMER = "customer household member user client shopper loyalty loyaltycard card cust hh"
_NAME = (
    "productname itemname description productdescription itemdescription producttitle "
    "lineitemname bezeichnung artikelbezeichnung artikelname libelle designation"
)
LISTS = "items products skus itemlist"
# Usual headings of each role, as ``heading_key`` spells them. An earlier group beats a later one.
_USUAL = {
    "basket": [
        _ids(f"{_BASKET} amazonorder bestell rechnungs", "ticket commande facture"),
        f"{_BASKET} tid commande pedido",
    ],
    "product": [
        _ids("product item article stock sku prod art artikel", "article produit")
        + " sku lineitemsku",
        "upc ean gtin barcode plu asin",
        "product item article artikel produit producto",
        _NAME,
        LISTS,
    ],
    "customer": [
        _ids(f"{_CUSTOMER} kunden", "client"),
        f"{_CUSTOMER} kunde",
        "email customeremail customername",
    ],
    "quantity": [
        "quantity qty units menge quantite qte cantidad lineitemquantity",
        "count unitssold quantitysold quantityordered quantitypurchased qtyordered qtysold anzahl",
    ],
    "price": [
        "unitprice priceperunit priceeach lineitemprice einzelpreis prixunitaire",
        "price itemprice preis prix precio",
    ],
    "category": [
        "category productcategory itemcategory categoryname kategorie categorie warengruppe",
        "aisle rayon",
        "department dept",
    ],
    "channel": ["channel saleschannel orderchannel"],
    "name": [_NAME, "product item article artikel produit"],
    "takings": ["salesvalue linetotal linevalue", "netsales", "sales revenue"],
    "status": ["status orderstatus financialstatus statut"],
    "store": [
        _ids("store shop branch outlet filial", "magasin"),
        "store shop branch outlet storename filiale magasin",
    ],
    "till": [
        _ids("till register terminal kassen", "caisse") + " posid",
        "till register terminal kasse caisse",
    ],
    "date": [
        "date day datum orderdate invoicedate transactiondate",
        "datetime timestamp createdat purchasedate saledate",
    ],
    "margin": ["unitmargin marginperunit unitprofit margin profit marginpct marginpercent"],
    "cost": ["cost unitcost costprice"],
    "space": ["space shelfspace", "width", "facings"],
    "current": ["current currentrange incurrentrange inrange stocked listed", "range active"],
}
USUAL = {role: [set(group.split()) for group in groups] for role, groups in _USUAL.items()}
PER_UNIT = USUAL["price"][0]
TRIP_ROLES = ("basket", "customer", "channel", "store", "till", "date")
# A wrong guess at one of these would change the findings, so two candidates are an error.
_DECISIVE = ("basket", "product", "customer", "quantity", "price")
HEADER_MARKS = {key for role in _DECISIVE for group in USUAL[role] for key in group}


def candidates(headings: Iterable[str], role: str) -> list[str]:
    """The headings in the best group of usual ones for a role."""
    keys = [(heading, heading_key(heading)) for heading in headings]
    groups = ([heading for heading, key in keys if key in group] for group in USUAL[role])
    return next(filter(None, groups), [])


def recognise(
    table: Table,
    given: Mapping[str, str | None],
    remedy: str = "Choose one with --{role}",
    fits: Callable[[str, str], bool] = lambda role, heading: True,
) -> dict[str, str]:
    """The heading of each role that has one. A role given as ``"none"`` has no column."""
    absent = {"none", ""} - set(table.headings)
    found = {
        role: table.header[table.find(heading)]
        for role, heading in given.items()
        if heading is not None and heading not in absent
    }
    for role in (role for role, heading in given.items() if heading is None):
        # A customer or a date may also be part of the basket's key.
        taken = [heading for other, heading in found.items() if other != "basket"]
        usual = [h for h in table.headings if h not in taken and candidates([h], role)]
        usual = [h for h in usual if fits(role, h)]
        # Exports are full of columns that this shop never fills in.
        filled = [h for h in usual if table.sample(h) or len(table.column(h).values)]
        options = candidates(filled or usual * (role in ("basket", "product")), role)
        if len(options) > 1 and role in _DECISIVE:
            raise InputError(
                f"{table.name}: the {role} could be {' or '.join(map(repr, options))}. "
                f"{remedy.format(role=role)}."
            )
        if options:
            found[role] = min(options)
    return found


def some(names: Iterable[object], most: int = 12) -> str:
    """The first few names, for a message."""
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(" ".join(str(name)[:60].split()) for name in names[:most]) + more
