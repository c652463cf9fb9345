"""Random readings are written in each layout that people have, and must come back."""

from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import pandas as pd
import pytest

from audit.data import spill
from audit.data.readings import Readings
from audit.readers import documents, grids, inspect, read, records

HALF_HOUR = timedelta(minutes=30)
POINT = "AT0010000000000000001000000004711"


def random_homes(seed, homes=3, first_day=date(2024, 1, 11), days=4):
    kwh = np.random.default_rng(seed).gamma(2, 0.2, (homes, days, 48)).round(3)
    return Readings(kwh, ["007", "07", "7"][:homes], first_day)


def cells(homes):
    """Id, start and value of each reading."""
    first = datetime.combine(homes.first_day, datetime.min.time())
    for name, values in zip(homes.ids, homes.kwh.reshape(len(homes), -1).tolist(), strict=True):
        yield from ((name, first + slot * HALF_HOUR, round(value, 3)) for slot, value in enumerate(values))


def long(header, row, order=iter):
    return lambda homes: "\n".join([header, *(row(*cell) for cell in order(list(cells(homes))))])


def day_rows(header, row, separator=","):
    def write(homes):
        lines = [
            row(name, homes.first_day + timedelta(day), separator.join(f"{value:.3f}" for value in values))
            for name, days in zip(homes.ids, homes.kwh, strict=True)
            for day, values in enumerate(days)
        ]
        return "\n".join([header, *lines])

    return write


def wide(header, separator=",", scale=1):
    def write(homes):
        stamps = [start for _, start, _ in cells(homes.take([0]))]
        rows = zip(stamps, homes.kwh.reshape(len(homes), -1).T * scale, strict=True)
        return "\n".join([header, *(separator.join([str(at), *(f"{each:.3f}" for each in row)]) for at, row in rows)])

    return write


def comma(value):
    return f"{value:.3f}".replace(".", ",")


def clock(slots):
    return [f"{slot // 2 % 24}:{slot % 2 * 30:02}" for slot in slots]


def by_time(rows):
    return sorted(rows, key=lambda cell: cell[1])


def shuffled(rows):
    return [rows[at] for at in np.random.default_rng(1).permutation(len(rows))]


def register(header, row):
    def write(homes):
        first = datetime.combine(homes.first_day, datetime.min.time())
        states = 54321.5 + np.cumsum(np.append(0, homes.kwh.astype(float).round(3)))
        return "\n".join([header, *(row(first + slot * HALF_HOUR, state) for slot, state in enumerate(states))])

    return write


def nem12(homes):
    lines = ["100,NEM12,202401200000,A,B"]
    for row, name in enumerate(homes.ids):
        days = day_rows("", lambda _, day, values: f"300,{day:%Y%m%d},{values},A,,,20240120000000,")(homes.take([row]))
        lines.append(f"200,{name},E1,1,E1,N1,9,KWH,30,{days}\n500,O,S1,20240120,\n900")
    return "\n".join(lines)


def green_button(homes):
    def entry(link, content, *related):
        links = "".join(f'<a:link rel="related" href="{each}"/>' for each in related)
        return f'<a:entry><a:link rel="self" href="{link}"/>{links}<a:content>{content}</a:content></a:entry>'

    fields = "<e:uom>72</e:uom><e:powerOfTenMultiplier>-3</e:powerOfTenMultiplier>"
    entries = [
        entry("/ReadingType/1", f"<e:ReadingType>{fields}</e:ReadingType>"),
        entry("/ReadingType/2", "<e:ReadingType><e:uom>169</e:uom></e:ReadingType>"),
        entry("/Time/1", "<e:LocalTimeParameters><e:tzOffset>-18000</e:tzOffset></e:LocalTimeParameters>"),
    ]
    for row, name in enumerate(homes.ids):
        point = f"/User/1/UsagePoint/{name}"
        readings = "".join(
            f"<e:IntervalReading><e:timePeriod><e:duration>1800</e:duration>"
            f"<e:start>{start.replace(tzinfo=UTC).timestamp() + 18000}</e:start></e:timePeriod>"
            f"<e:value>{value * 1e6:.0f}</e:value></e:IntervalReading>"
            for _, start, value in reversed(list(cells(homes.take([row]))))
        )
        entries += [
            entry(f"{point}/MeterReading/1/IntervalBlock/1", f"<e:IntervalBlock>{readings}</e:IntervalBlock>"),
            entry(f"{point}/MeterReading/1", "<e:MeterReading/>", "/ReadingType/1"),
            entry(point, "<e:UsagePoint><e:ServiceCategory><e:kind/></e:ServiceCategory></e:UsagePoint>"),
        ]
    return f'<a:feed xmlns:a="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi">{"".join(entries)}</a:feed>'


def side_by_side(homes):
    days = homes.kwh.astype(float).sum(2)[0]
    lines = [f"6020 Ort, Gasse 1 W [{POINT}];;;" * 2, "kWh;;;kWh;;", "DATE_FROM;DATE_TO;VALUE;DATE_FROM;DATE_TO;VALUE"]
    for row, (_, start, value) in enumerate(cells(homes)):
        day = homes.first_day + timedelta(row)
        left = (
            f"{day:%d.%m.%Y %H:%M};{day + timedelta(1):%d.%m.%Y %H:%M};{comma(days[row])}" if row < len(days) else ";;"
        )
        lines.append(f"{left};{start:%d.%m.%Y %H:%M};{start + HALF_HOUR:%d.%m.%Y %H:%M};{comma(value)}")
    return "\n".join(lines)


def sections(homes):
    lines = ["Energy Usage Information", '"For location: 742 Evergreen Terrace"', ""]
    for _, start, value in cells(homes):
        if start.hour == start.minute == 0:
            lines += ["", f"Data for period starting: {start} for 24 hours"]
            lines.append("Energy consumption time period,Usage(Real energy in kilowatt-hours),Reading quality")
        lines.append(f'"{start} to {start + HALF_HOUR}","{value}",""')
    return "\n".join(lines)


def two_blocks(homes):
    head = "Startdatum;Startuhrzeit;Enddatum;Enduhrzeit;{} (in kWh);Status"

    def block(word, values):
        return long(
            head.format(word),
            lambda _, t, v: f"{t:%d.%m.%Y;%H:%M};{t + HALF_HOUR:%d.%m.%Y;%H:%M};{comma(values(v))};L1",
        )(homes)

    blocks = block("Verbrauch", lambda v: v + 0.25), block("Gas", lambda v: 9), block("Einspeisung", lambda v: 0.25)
    return "\n\n".join([f"Zählpunkt;{POINT}", *blocks])


def daily_totals_between(_, start, value):
    total = f"{start};{start + timedelta(1)};99,5;kWh;\n" if start.hour == start.minute == 0 else ""
    return f"{total}{start};{start + HALF_HOUR};{comma(value)};kWh;VAL"


ENDS, STARTS = clock(range(1, 49)), clock(range(48))
MANY_HOMES = {
    "shuffled": long("household_id,timestamp,kwh", lambda n, t, v: f"{n},{t},{v}", shuffled),
    "by time, numbered": long(",id,ts,energyKWh", lambda n, t, v: f"{t.minute},{n},{t:%Y%m%d%H%M},{v}", by_time),
    "unknown id header": long("Objekt;Zeit;Verbrauch Wh", lambda n, t, v: f"{n};{t};{v * 1000:.0f}", by_time),
    "epoch milliseconds": long(
        "meter|time|kW", lambda n, t, v: f"{n}|{t.replace(tzinfo=UTC).timestamp():.0f}000|{2 * v}"
    ),
    "month names": long("Customer No,When,Usage (kWh)", lambda n, t, v: f'{n},"{t:%a, %b %d, %Y %I:%M %p}",{v}'),
    "hour ending": long(
        "site_id,date,period,kwh", lambda n, t, v: f"{n},{t:%d-%b-%y},{2 * t.hour + t.minute // 30 + 1},{v}"
    ),
    "units row": long("Meter,Time,Load\n,,kW", lambda n, t, v: f"{n},{t:%Y/%m/%d %H:%M},{2 * v}"),
    "thousands": long("meter,time,Wh", lambda n, t, v: f'{n},{t},"{v * 1000:,.0f}"'),
    "0:00 ends the day": long("NMI,Date,Time,kWh", lambda n, t, v: f"{n},{t:%d/%m/%Y},{t + HALF_HOUR:%H:%M},{v}"),
    "low carbon london": long(
        "LCLid,stdorToU,DateTime,KWH/hh (per half hour) ,Acorn,Acorn_grouped",
        lambda n, t, v: (
            f"{n},Std,{t}.0000000, {v} ,ACORN-A,Affluent"
            + f"\n{n},Std,{t:%F} 12:32:40.0000000,Null,ACORN-A,Affluent" * (t.hour == 3)
        ),
    ),
    "smart grid smart city": long(
        "CUSTOMER_ID,READING_DATETIME,CALENDAR_KEY,EVENT_KEY, GENERAL_SUPPLY_KWH, CONTROLLED_LOAD_KWH,"
        " GROSS_GENERATION_KWH, NET_GENERATION_KWH, OTHER_KWH",
        lambda n, t, v: f"{n},{t},{t:%j%H}9,0, {v:.3f}, .5, {0.5 * (n == '7')}, {0.5 * (n != '7')}, 0",
    ),
    "irish trial": long(
        "", lambda n, t, v: f"{n} {(t - datetime(2024, 1, 11)).days + 195}{2 * t.hour + t.minute // 30 + 1:02} {v}"
    ),
    "pecan street": long(
        "dataid,local_15min,air1,grid (kW),solar,leg1v", lambda n, t, v: f"{n},{t}-06,0.7,{2 * v},,121.5"
    ),
    "esb": long(
        "MPRN,Meter Serial Number,Read Value,Read Type,Read Date and End Time",
        lambda n, t, v: "\n".join(
            f"{n},0034,{2 * kwh:.3f},Active {way} Interval (kW),{t + HALF_HOUR:%d-%m-%Y %H:%M}"
            for way, kwh in (("Import", v + 0.1), ("Export", 0.1))
        ),
        reversed,
    ),
    "fluvius with gas": long(
        "Van datum;Van tijdstip;Tot datum;Tot tijdstip;EAN-code;Meter;Metertype;Register;Volume;Eenheid;Status",
        lambda n, t, v: "\n".join(
            f'{t:%d-%m-%Y;%T};{t + HALF_HOUR:%d-%m-%Y;%T};="{name}";1SAG;Digitaal;{what};{comma(v)};{unit};OK'
            for name, what, unit in (
                (n, "Afname Dag" if t.hour > 7 else "Afname Nacht", "kWh"),
                ("9", "Afname", "kWh"),
                ("9", "Afname", "m³"),
            )
        ),
    ),
    "obis rows": long(
        "Anlage;OBIS-Code;DatumUhrzeit;Wert;Einheit",
        lambda n, t, v: "\n".join(
            f"{n};1-1:{code};{t:%d.%m.%y %H:%M};{comma(kwh)};{unit}"
            for code, kwh, unit in (("1.9.0", v, "kWh"), ("1.9.1", v, "kWh"), ("3.9.0", 0.3, "kvarh"))
        ),
    ),
    "homes described": long(
        "row_id,household_size,CUSTOMER_KEY,heating_type,tariff,local time,created_at,kwh",
        lambda n, t, v: f"{t:%d%H%M}{n},3,{n},gas,{'Weekday' if t.day % 2 else 'Fixed price'},{t},2024-02-01 09:00,{v}",
    ),
    "hour and minute": long("meter,date,hour,minute,kwh", lambda n, t, v: f"{n},{t:%F,%-H,%-M},{v}"),
    "dotted times": long("Målepunkt id;Fra dato;Mængde;Måleenhed", lambda n, t, v: f"{n};{t:%F %H.%M};{comma(v)};KWH"),
    "a unit column each": long(
        "Meter;Time;Import;Unit;Export;Unit", lambda n, t, v: f"{n};{t};{v + 0.25:.3f};kWh;250;Wh"
    ),
    "revisions": long("meter_id,timestamp,kwh,version", lambda n, t, v: f"{n},{t},{v},2\n{n},{t},9,1"),
    "wide": wide("timestamp,007 (kWh),07 (kWh),7 (kWh)"),
    "wide, unit in two words": wide("time,007 k Wh,07 k Wh,7 k Wh"),
    "times as numbers": long("name,date,time,kwh", lambda n, t, v: f"/{n},{t:%F,%H%M},{v}", by_time),
    "wide in kW": wide('"";"007 kW";"07 kW";"7 kW"', ";", 2),
    "ausgrid": day_rows(
        "2012-2013 Solar home electricity data - read the notes,,,\n"
        f"Customer,Generator Capacity,Postcode,Consumption Category,date,{','.join(ENDS)},Row Quality",
        lambda n, d, v: "\n".join(
            f"{n},3.78,2076,{code},{d.day}/{d:%m/%Y},{values},NA"
            for code, values in (("GC", v), ("CL", ",".join(["0.4"] * 48)), ("GG", ",".join(["0.4"] * 48)))
        ),
    ),
    "day rows, starts": day_rows(
        f"NMI;Unit;Day;{';'.join(STARTS)};Total", lambda n, d, v: f"{n};kWh;{d:%d/%b/%Y};{v};50", ";"
    ),
    "day rows, numbered": day_rows(
        f"LCLid,day,{','.join(f'kwh_{at}' for at in range(48))}", lambda n, d, v: f"{n},{d:%Y%m%d},{v}"
    ),
    "nem12": nem12,
    "green button": green_button,
}
ONE_HOME = {
    "sdg&e": long(
        "Name,Jo Doe\nAddress,1 W Main St\nMeter Number,0612\n"
        "Reading Start,1/11/2024 00:00\nReading End,1/14/2024 23:30\n"
        "Total Duration,4 Days\nTotal Usage,77.5\nUOM,kWh\n"
        "Meter Number,Date,Start Time,Duration,Consumption,Generation,Net",
        lambda _, t, v: f'"0612","{t.month}/{t.day}/{t.year}","{t:%-I:%M %p}","30","{v + 0.5:.3f}","0.5","{v}"',
    ),
    "pg&e": long(
        "Name,N G\n\nTYPE,DATE,START TIME,END TIME,USAGE,UNITS,COST,NOTES",
        lambda _, t, v: (
            f"Electric usage,{t:%F,%H:%M},{t + timedelta(minutes=29):%H:%M},{v},kWh,$0.10"
            + ",* Estimated" * (t.hour == 4)
        ),
    ),
    "kwh beside kw": long("Datum;kWh;kW;Status", lambda _, t, v: f"{t:%d.%m.%Y %H:%M};{comma(v)};{comma(2 * v)};VALID"),
    "unit column in kw": long(
        "sep=;\nZaehlpunkt;Tarif;Leistungszeitraum Beginn;Leistungszeitraum Ende;Leistung;Einheit",
        lambda _, t, v: f"{POINT};;{t:%d.%m.%y %H:%M};{t + HALF_HOUR:%d.%m.%y %H:%M};{comma(2 * v)};KW",
    ),
    "substitutes": long(
        "Datum von;Datum bis;Energiemenge in kWh;Ersatzwert",
        lambda _, t, v: f"{t};{t + HALF_HOUR};" + (f"-;{comma(v)}" if t.hour == 5 else f"{comma(v)};"),
    ),
    "tariffs, total blank": long(
        "Zeit;Verbrauch Gesamt - 1.8.0;Verbrauch Hochtarif - 1.8.1;Verbrauch Niedertarif - 1.8.2",
        lambda _, t, v: f"{t};;{comma(v * (t.hour > 5))};{comma(v * (t.hour <= 5))}",
    ),
    "community": long(
        "Zeit;Verbrauch (kWh);Restnetzbezug (kWh);Eigendeckung (kWh)", lambda _, t, v: f"{t};{v};0.1;0.2"
    ),
    "date on the first row": long(
        "Date,Time,kWh,Temperature", lambda _, t, v: f"{'' if t.hour or t.minute else t.date()},{t:%H:%M},{v},4"
    ),
    "time ranges": long("Datum;Zeit;Bezug kWh", lambda _, t, v: f"{t:%d.%m.%Y;%H:%M}-{t + HALF_HOUR:%H:%M};{comma(v)}"),
    "serial dates": long("Date time,kWh", lambda _, t, v: f"{(t - datetime(1899, 12, 30)) / timedelta(1):.6f},{v}"),
    "register without a word": register(
        "time,Import kWh,Export kWh,Gas m3", lambda t, state: f"{t},{state:.3f},12.5,800"
    ),
    "register in wh": register(
        "Zeitpunkt;Zählerstand [Wh]", lambda t, state: f"{t};{state * 1000:,.0f}".replace(",", ".")
    ),
    "night is no part of import": long(
        "time,Import kWh,Night kWh", lambda _, t, v: f"{t},{v * (t.hour > 5)},{v * (t.hour <= 5)}"
    ),
    "total beside its tariffs": long(
        "time,Usage k Wh,Peak k Wh,Off-peak k Wh", lambda _, t, v: f"{t},{v},{v / 2},{v / 2}"
    ),
    "times as shares of a day": long("date,time,kwh", lambda _, t, v: f"{t:%F},{(t.hour + t.minute / 60) / 24},{v}"),
    "community rows": long(
        "Startdatum;OBIS;OBIS Kurzbeschreibung;Wert;Einheit",
        lambda _, t, v: f"{t};1-1:1.9.0 G.01;Gesamtverbrauch;{v};kWh\n{t};1-1:2.9.0 G.03;Eigendeckung;0.1;kWh",
    ),
    "times in 1899": long("date,time,kwh", lambda _, t, v: f"{t:%F} 00:00:00,1899-12-30 {t:%T},{v}"),
    "a+ and a-": long("time,A+ (kWh),A- (kWh),Solar (kWh)", lambda _, t, v: f"{t},{v + 0.5},0.5,0.9"),
    "side by side": side_by_side,
    "sections": sections,
    "two blocks": two_blocks,
    "daily totals between": long("BeginDate;EndDate;Netztarif Strom;Unit;Status", daily_totals_between),
}


@pytest.fixture(params=["whole", "in small pieces"])
def pieces(request, monkeypatch):
    """The second way takes small files down the paths of huge ones."""
    if request.param != "whole":
        monkeypatch.setattr(documents, "CHUNK_BYTES", 5000)
        monkeypatch.setattr(grids, "BATCH_CELLS", 1)
        monkeypatch.setattr(records, "PIECE_RECORDS", 100)
        monkeypatch.setattr(spill, "MEMORY_BYTES", 1000)
        monkeypatch.setattr(records, "BLOCK_RECORDS", 1)


def same(found, homes, first_day=None):
    assert found.first_day == (first_day or homes.first_day)
    np.testing.assert_allclose(found.kwh, homes.kwh, atol=1e-5)


@pytest.mark.parametrize("name", [*MANY_HOMES, *ONE_HOME])
def test_text_layouts(name, pieces, tmp_path):
    homes = random_homes(len(name), 3 if name in MANY_HOMES else 1)
    (tmp_path / "file").write_text((MANY_HOMES | ONE_HOME)[name](homes), "utf-8")
    found = read(tmp_path / "file")
    same(found, homes, date(2009, 7, 14) if name == "irish trial" else None)
    assert name in ONE_HOME or [each.rpartition("/")[2] for each in found.ids] == list(homes.ids)


FRAMES = {
    "long": lambda frame: frame,
    "categories": lambda frame: frame.astype({"household_id": "category", "kwh": "float32"}),
    "indexed": lambda frame: frame.set_index(["household_id", "timestamp"]),
    "filtered": lambda frame: frame.sample(frac=1, random_state=0),
    "text": lambda frame: frame.astype(str).astype(object),
    "zoned": lambda frame: frame.assign(timestamp=frame.timestamp.dt.tz_localize("Europe/Vienna")),
    "offset": lambda frame: frame.assign(timestamp=frame.timestamp.dt.tz_localize(timezone(timedelta(hours=-7)))),
    "date and time": lambda frame: frame.assign(date=frame.timestamp.dt.date, time=frame.timestamp.dt.time).drop(
        columns="timestamp"
    ),
    "wide": lambda frame: frame.pivot(index="timestamp", columns="household_id", values="kwh"),
}


@pytest.mark.parametrize("name", FRAMES)
def test_frames_and_parquet(name, pieces, tmp_path):
    homes = random_homes(len(name))
    frame = FRAMES[name](pd.DataFrame(cells(homes), columns=["household_id", "timestamp", "kwh"]))
    frame.to_parquet(tmp_path / "file", row_group_size=200)
    for source in (frame, tmp_path / "file"):
        same(found := read(source, unit="kWh"), homes)
        assert list(found.ids) == list(homes.ids)


def test_workbook_with_titles_sheets_and_the_id_given_once(tmp_path):
    homes, book = random_homes(0), openpyxl.Workbook()
    book.active.append(["About this export"])
    for days in (range(2), range(2, 4)):
        sheet = book.create_sheet()
        for row in (["Lastgang"], [], ["Zählpunkt", "Datum", "Zeit", "Wert [kWh]"]):
            sheet.append(row)
        for name, start, value in cells(homes.between(days.start, days.stop)):
            is_first = start == datetime(2024, 1, 11 + days.start)
            end = timedelta(hours=start.hour, minutes=start.minute + 30)
            sheet.append([name if is_first else None, start.date(), end, value])
        sheet.append(["Summe", None, None, 123.4])
    book.save(tmp_path / "book.xlsx")
    same(read(tmp_path / "book.xlsx"), homes)


def wall(start, zone):
    standard = timezone(min(zone.utcoffset(datetime(2024, month, 1)) for month in (1, 7)))
    return start.replace(tzinfo=standard).astimezone(zone)


CLOCKS = {
    "starts": ("timestamp", lambda t, zone: f"{wall(t, zone):%F %R}", iter),
    "newest first": ("timestamp", lambda t, zone: f"{wall(t, zone):%F %R}", reversed),
    "ends": ("end", lambda t, zone: f"{wall(t + HALF_HOUR, zone):%F %R}", by_time),
    "ends on the old clock": ("end", lambda t, zone: f"{wall(t, zone).replace(tzinfo=None) + HALF_HOUR}", iter),
    "from and to": ("date,from,to", lambda t, zone: f"{wall(t, zone):%F,%R},{wall(t + HALF_HOUR, zone):%R}", iter),
    "offsets": ("from,to", lambda t, zone: f"{wall(t, zone).isoformat()},{wall(t + HALF_HOUR, zone)}", shuffled),
    "utc": ("time (UTC)", lambda t, zone: f"{wall(t, zone).astimezone(UTC):%F %R}", iter),
}


@pytest.mark.parametrize("name", CLOCKS)
@pytest.mark.parametrize(
    ("zone", "first_day"),
    [
        ("Europe/Vienna", date(2024, 3, 30)),
        ("Europe/Dublin", date(2024, 10, 26)),
        ("Australia/Sydney", date(2024, 4, 6)),
    ],
)
def test_clock_changes(name, zone, first_day, pieces, tmp_path):
    homes, (header, stamp, order) = random_homes(0, first_day=first_day, days=3), CLOCKS[name]
    write = long(f"meter,{header},kwh", lambda n, t, v: f"{n},{stamp(t, ZoneInfo(zone))},{v}", order)
    (tmp_path / "file").write_text(write(homes))
    same(read(tmp_path / "file", timezone=zone), homes)


@pytest.mark.parametrize("seed", range(5))
def test_missing_rows_stay_missing_and_never_coarsen(seed, pieces, tmp_path):
    homes, rng = random_homes(seed), np.random.default_rng(seed)
    homes.kwh[rng.random(homes.kwh.shape) < np.array([0.05, 0.4, 0.95])[:, None, None]] = np.nan
    rows = [f"{name},{start},{value}" for name, start, value in cells(homes) if not np.isnan(value)]
    (tmp_path / "file").write_text("\n".join(["household_id,timestamp,kwh", *rows]))
    same(read(tmp_path / "file"), homes)


def test_where_half_of_the_homes_are_coarse_the_others_are_summed(pieces, tmp_path):
    homes = random_homes(0).take([0, 2])
    hourly = homes.resampled(24)
    rows = [f"{name},{start},{value}" for name, start, value in cells(homes) if name != "7"]
    rows += [
        f"7,{datetime(2024, 1, 11) + timedelta(hours=at)},{value}" for at, value in enumerate(hourly.kwh[1].ravel())
    ]
    del rows[5]
    hourly.kwh[0, 0, 2] = np.nan
    (tmp_path / "file").write_text("\n".join(["household_id,timestamp,kwh", *rows]))
    same(read(tmp_path / "file"), hourly)


def test_a_register_beside_consumption_survives_the_repeated_hour(tmp_path):
    homes, zone = random_homes(0, 1, date(2024, 10, 26), 3), ZoneInfo("Europe/Vienna")
    states = iter(np.cumsum(homes.kwh.astype(float).round(3)) + 5000)
    write = long(
        "Start;Ende;Verbrauch (kWh);Zählerstand (kWh)",
        lambda _, t, v: f"{wall(t, zone):%F %R};{wall(t + HALF_HOUR, zone):%F %R};{v};{next(states):.3f}",
    )
    (tmp_path / "file").write_text(write(homes), "utf-8")
    same(read(tmp_path / "file", timezone=zone.key), homes)
    homes.kwh[0, 0, 0] = np.nan
    same(read(tmp_path / "file", timezone=zone.key, column="Zählerstand (kWh)"), homes)


@pytest.mark.parametrize("stamps", ["start", "end"])
def test_an_interval_that_changes_is_seen_in_the_stamps_alone(stamps, tmp_path):
    homes, rows = random_homes(0, 1), []
    for _, start, value in cells(homes):
        parts = 1 if start.day < 13 else 3
        rows += [f"M1,{start + HALF_HOUR / parts * (at + (stamps == 'end'))},{2000 * value:.0f}" for at in range(parts)]
    (tmp_path / "file").write_text("\n".join(rows))
    same(read(tmp_path / "file", unit="W", stamps=stamps), homes)


def test_a_register_that_falls_or_skips_is_missing_there(tmp_path):
    states = {0: 100, 1: 101, 2: 103, 3: 0, 4: 106, 5: 107, 7: 110, 8: 111, 9: 2, 10: 5, 11: 6, 12: 8}
    (tmp_path / "file").write_text(
        "time,Counter kWh\n" + "".join(f"2024-01-01 {at:02}:00,{kwh}\n" for at, kwh in states.items())
    )
    nan = np.nan
    np.testing.assert_array_equal(
        read(tmp_path / "file").kwh[0, 0, :13], [1, 2, nan, nan, 1, nan, nan, 1, nan, 3, 1, 2, nan]
    )


def test_files_of_a_day_each_settle_the_date_order_together(tmp_path):
    homes = random_homes(0)
    for day in range(4):
        write = long("meter,time,kwh", lambda n, t, v: f"{n},{t:%m/%d/%Y %H:%M},{v}")
        (tmp_path / f"{day}.csv").write_text(write(homes.between(day, day + 1)))
    same(read(tmp_path), homes)


def test_files_without_ids_are_one_home_each_whatever_their_order(tmp_path):
    homes, paths = random_homes(0), [tmp_path / name / "usage.csv" for name in "abc"]
    for row, path in enumerate(paths):
        path.parent.mkdir()
        path.write_text(long("time,kwh", lambda _, t, v: f"{t},{v}")(homes.take([row])))
    (tmp_path / "README.txt").write_text("Three homes.")
    same(read(*reversed(paths)), homes)
    same(read(tmp_path), homes)
    assert list(read(tmp_path).ids) == ["a/usage", "b/usage", "c/usage"]
    assert inspect(tmp_path)["quality"]["skipped_files"] == 1
