"""Time zone abbreviations, such as `PST`, and numeric offsets, such as `-08:00`, in input."""

import re
from dataclasses import dataclass

from .errors import Fault, Refusal
from .gregorian import SECOND
from .zone_rules import Period
from .zones import Zone, require_zone

# The abbreviations that PostgreSQL accepts by default, by hours east of Greenwich.
_STANDARD = {
    -10: "HST TAHT",
    -9.5: "MART",
    -9: "AKST GAMT",
    -8: "PST",
    -7: "MST",
    -6: "CST GALT",
    -5: "ACT COT EST PET",
    -4: "AMT AST BOT",
    -3.5: "NFT NST",
    -3: "BRA BRT GFT PMST UYT WGT",
    -2: "FNT",
    -1: "AZOT EGT",
    0: "GMT UCT UT UTC WET Z ZULU",
    1: "CET MET MEZ WAT",
    2: "EET IST SAST",
    3: "EAT FET",
    3.5: "IRT",
    4: "MUT RET SCT",
    4.5: "AFT",
    5: "MVT PKT TFT TJT UZT",
    5.75: "NPT",
    6: "ALMT BDT BTT XJT",
    6.5: "MMT",
    7: "CXT ICT WAST",
    8: "AWST BNT BORT CCT HKT MYT PHT",
    8.75: "ACWST",
    9: "JAYT JST KST PWT",
    9.5: "ACST CAST",
    10: "AEST CHUT DDUT LIGT MPT PGT TRUT YAPT",
    10.5: "LHST",
    11: "PONT VUT",
    12: "FJT GILT MHT NZST NZT TVT WAKT WFT",
    12.75: "CHAST",
    13: "TOT",
}
_DAYLIGHT = {
    -8: "AKDT",
    -7: "PDT",
    -6: "MDT",
    -5: "CDT",
    -4: "EDT",
    -3: "ADT CLST PYST",
    -2.5: "NDT",
    -2: "BRST PMDT UYST WGST",
    -1: "FNST",
    0: "AZOST EGST",
    1: "BST WETDST",
    2: "BDST CEST CETDST MEST MESZ METDST",
    3: "EEST EETDST IDT",
    4: "MSD",
    5: "MUST",
    6: "KGST PKST UZST YEKST",
    7: "ALMST",
    8: "WADT",
    9: "AWSST ULAST WDT",
    10: "KDT",
    10.5: "ACDT ACSST CADT SADT",
    11: "AEDT AESST",
    13: "FJST NZDT",
    13.75: "CHADT",
}
# These have meant different offsets over the years, so a zone's history decides.
_HISTORICAL = """
    ARST,ART=America/Argentina/Buenos_Aires PYT=America/Asuncion VET=America/Caracas
    GYT=America/Guyana CLT=America/Santiago DAVT=Antarctica/Davis MAWT=Antarctica/Mawson
    ANAST,ANAT=Asia/Anadyr TMT=Asia/Ashgabat AZST,AZT=Asia/Baku KGT=Asia/Bishkek
    LKT=Asia/Colombo IRKST,IRKT=Asia/Irkutsk PETST,PETT=Asia/Kamchatka
    KRAST,KRAT=Asia/Krasnoyarsk MAGST,MAGT=Asia/Magadan NOVST,NOVT=Asia/Novosibirsk
    OMSST,OMST=Asia/Omsk SGT=Asia/Singapore GEST,GET=Asia/Tbilisi ULAT=Asia/Ulaanbaatar
    VLAST,VLAT=Asia/Vladivostok YAKST,YAKT=Asia/Yakutsk YEKT=Asia/Yekaterinburg
    AMST=Asia/Yerevan FKST,FKT=Atlantic/Stanley LHDT=Australia/Lord_Howe MSK=Europe/Moscow
    VOLT=Europe/Volgograd IOT=Indian/Chagos EASST,EAST=Pacific/Easter TKT=Pacific/Fakaofo
    LINT=Pacific/Kiritimati KOST=Pacific/Kosrae NUT=Pacific/Niue CKT=Pacific/Rarotonga
"""

_PERIODS = {
    name: Period(int(hours * 3600), name, table is _DAYLIGHT)
    for table in (_STANDARD, _DAYLIGHT)
    for hours, names in table.items()
    for name in names.split()
}
_ZONES = {
    name: zone
    for names, zone in (entry.split("=") for entry in _HISTORICAL.split())
    for name in names.split(",")
}


@dataclass(frozen=True, slots=True)
class Abbreviation:
    """An abbreviation whose offset depends on the date."""

    name: str
    zone: Zone

    def to_instant(self, local: int) -> int:
        return local - self.zone.meaning(self.name, self.zone.to_instant(local)).offset * SECOND

    def to_local(self, instant: int) -> int:
        return instant + self.zone.meaning(self.name, instant).offset * SECOND


def usual_meanings(instant: int) -> dict[str, Period]:
    """What each abbreviation stands for at a moment, unless the session's zone says otherwise."""
    dated = {name: require_zone(zone).meaning(name, instant) for name, zone in _ZONES.items()}
    return {**_PERIODS, **dated}


def find_abbreviation(word: str, session: Zone) -> Period | Abbreviation | None:
    """What the session's own zone means by a word comes before its usual meaning."""
    name = word.upper()
    if meanings := session.meanings(name):
        return next(iter(meanings)) if len(meanings) == 1 else Abbreviation(name, session)
    if name in _ZONES:
        return Abbreviation(name, require_zone(_ZONES[name]))
    return _PERIODS.get(name)


_OFFSET = re.compile(r"([+-])(\d*)(?::(-?\d*)(?::(-?\d*))?)?(.*)")


def read_offset(text: str) -> int:
    """Seconds east, from `+h`, `+hhmm` or `+h:m:s`."""
    match = _OFFSET.fullmatch(text)
    if match is None:
        raise Refusal(Fault.FORMAT)
    hours, minutes, seconds = (int((part or "").rstrip("-") or 0) for part in match.group(2, 3, 4))
    if match.end(2) == len(text) > 3:
        hours, minutes = divmod(hours, 100)
    if not (hours < 16 and 0 <= minutes < 60 and 0 <= seconds < 60):
        raise Refusal(Fault.DISPLACEMENT)
    if match[5]:
        raise Refusal(Fault.FORMAT)
    return (hours * 3600 + minutes * 60 + seconds) * (-1 if match[1] == "-" else 1)
