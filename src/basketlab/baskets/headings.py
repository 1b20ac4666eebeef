"""Which column of an export holds what."""

from collections.abc import Iterable, Mapping

from basketlab.errors import InputError
from basketlab.files import Table, heading_key


def _ids(stems: str) -> str:
    endings = ("id", "no", "nr", "num", "number", "code", "key", "ref")
    return " ".join(stem + ending for stem in stems.split() for ending in endings)


_BASKET = "basket order invoice transaction receipt ticket bill trip cart txn trans"
_CUSTOMER = "customer household member user client shopper loyalty loyaltycard card cust hh"
_NAME = "productname itemname description productdescription itemdescription producttitle"
# Usual headings of each role, as ``heading_key`` spells them. An earlier group beats a later one.
_USUAL = {
    "basket": [_ids(_BASKET), f"{_BASKET} tid bon bonnr bonnummer beleg belegnr commande pedido"],
    "product": [
        f"sku {_ids('product item article stock sku prod artikel')} artikelnummer lineitemsku",
        "upc ean gtin barcode plu asin",
        "product item article artikel produit producto",
        f"{_NAME} lineitemname",
    ],
    "customer": [
        _ids(_CUSTOMER),
        f"{_CUSTOMER} kunde kundennr",
        "email customeremail customername",
    ],
    "quantity": ["quantity qty units menge quantité cantidad lineitemquantity", "count unitssold"],
    "price": [
        "unitprice priceperunit priceeach lineitemprice",
        "price itemprice preis prix precio",
    ],
    "category": ["category productcategory itemcategory categoryname", "aisle", "department dept"],
    "channel": ["channel saleschannel orderchannel"],
    "name": [f"{_NAME} lineitemname", "product item article artikel bezeichnung"],
    "takings": ["salesvalue linetotal linevalue", "netsales", "sales revenue"],
    "status": ["status orderstatus financialstatus"],
    "store": [_ids("store shop branch outlet"), "store shop branch outlet storename filiale"],
    "till": [_ids("till register terminal pos"), "till register terminal kasse"],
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
# A wrong guess at one of these would change the findings, so two candidates are an error.
_DECISIVE = ("basket", "product", "customer", "quantity", "price")
HEADER_MARKS = {key for role in _DECISIVE for group in USUAL[role] for key in group}


def candidates(headings: Iterable[str], role: str) -> list[str]:
    """The headings in the best group of usual ones for a role."""
    keys = [(heading, heading_key(heading)) for heading in headings]
    groups = ([heading for heading, key in keys if key in group] for group in USUAL[role])
    return next(filter(None, groups), [])


def recognise(
    table: Table, given: Mapping[str, str | None], remedy: str = "Choose one with --{role}"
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
        options = candidates((h for h in table.headings if h not in taken), role)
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
