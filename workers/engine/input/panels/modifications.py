"""What vendors attach to an oligo, and the base that each leaves in its place."""

import re

SPACER = "~"
"""In place of a base: a linker that stands across no certain number of them."""

_DYES = (
    r"(?:[56]{1,2}-?)?(?:FAM[KN]?|HEX|TET|JOEN?|ROXN?|TAM(?:RA|N|Sp)?)|VIC|NED|PET|ABY|JUN|MAX|SUN|AMCA|FITC|Fluorescein"
    r"|Fluor|Flc|Cy(?:anine)?[ -]?[2357](?:\.5)?|Tex(?:as)?[ -]?Red|TxRd|TEX[ -]?615|TYE[ -]?\d{3}"
    r"|Yak(?:ima ?)?Yel(?:low)?|YY"
    r"|(?:ATTO|Alexa(?: ?Fluor)?|AF|Quasar|IRDye|IRD|LC(?: ?Red)?|CAL ?Fluor ?(?:Gold|Orange|Red))[ -]?\d{3}N?"
)
_QUENCHERS = (
    r"BHQ(?:[ _-]?[0-3](?!'))?|BBQ(?:-?650)?|MGB(?:-?(?:NFQ|EQ|Eclipse))?|NFQ|QSY(?:-?(?:7|9|21))?|Dab[cs]yl|Eclipse"
    r"|EDQ|ZEN|TAO|3?I(?:AB[k]?|B)[FR]Q(?:Sp)?|Iowa ?Black(?: ?[FR]Q)?"
)
_GROUPS = (
    r"P|PO4|Pho(?:s(?:phate)?)?|OH|r?App|Bio(?:tin)?(?:-?TEG)?|Btn(?:Tg)?|Dig(?:oxigenin|N)?|NH2|Ami(?:no|ne)(?:-?C\d+)?"
    r"|AmM?C\d+|Thiol|Acrydite|Azide|Chol(?:esterol)?(?:-?TEG)?|Inv(?:erted)?[ -]?d+T"
)
_LABEL = f"{_DYES}|{_QUENCHERS}|{_GROUPS}"
_SPACER = r"(?:C3|C6|C12)[ -]?spacer|Sp(?:acer)?[ -]?C?\d+|C3|HEG|TEG|PC"
_ABASIC = r"dSp(?:acer)?|THF"

NAME = rf"(?i:{_LABEL}|{_SPACER}|{_ABASIC})"
"""One that is known without brackets around it."""

_FOR_BASE = {
    "": _LABEL,
    SPACER: _SPACER,
    "N": rf"{_ABASIC}|(?:deoxy|ribo|d)?I(?:nosine)?|5?NitInd",
    "A": r"2AmPr|AmdA|N6Me-[dr]A",
    "C": r"(?:5-?)?(?:Hyd)?(?:Me|Methyl)-?d?C|5mC",
    "G": r"8oxodG",
    "T": rf"(?:{_LABEL})[ -]?d?T|dT[ -]?(?:{_LABEL})|5?Br-?dU",
}
_NUCLEOSIDE = re.compile(r"(?:deoxy|ribo|dd?|2F|2MOEr|2OMe|Super-d)(?P<base>[ACGTU])", re.IGNORECASE)


def base_of(name: str) -> str | None:
    """Empty if it adds none, and None if the name is not known."""
    if nucleoside := _NUCLEOSIDE.fullmatch(name):
        return nucleoside["base"].upper()
    return next((base for base, names in _FOR_BASE.items() if re.fullmatch(names, name, re.IGNORECASE)), None)


def base_of_code(code: str) -> str | None:
    """For what IDT puts between slashes: 5, i or 3 for the place, and then a name."""
    place, name = code[0], code[1:]
    base = base_of(name) if place in "5i3" else None
    if base is None:
        base = base_of(code)
    # The catalogue of end labels is long, and whichever it is, the bases between the ends stay as they are.
    return SPACER if base is None and place in "53" else base
