import audit


def test_unprotected_readings_leak_and_pure_noise_does_not():
    options = {"households": 300, "days": 7, "interval_minutes": 60}
    rows = audit.run(attacks=["presence"], defenses=["noise:kw=1e6"], **options).record["results"]
    assert [row["verdict"] == "leaks" for row in rows] == [True, False]
