"""The splitters, by the name that the option `algorithm` takes. To add one, list its class here."""

from sqltree.induction.splitters.base import Splitter
from sqltree.induction.splitters.c45 import C45Splitter
from sqltree.induction.splitters.cart import CartSplitter
from sqltree.induction.splitters.chaid import ChaidSplitter
from sqltree.induction.splitters.id3 import Id3Splitter

SPLITTERS: dict[str, type[Splitter]] = {
    "cart": CartSplitter,
    "id3": Id3Splitter,
    "c45": C45Splitter,
    "chaid": ChaidSplitter,
}
