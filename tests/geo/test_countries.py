import pycountry
import pytest

from graphrec.geo.countries import continent, country_code, country_name


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("KR", "Korea, Republic of|Republic of Korea|south korea|kor"),
        ("KP", "North Korea|Korea, Democratic People's Republic of"),
        ("GB", "UK|U.K.|gb|the United Kingdom| Great  Britain "),
        ("RU", "Russia|RUSSIAN FEDERATION"),
        ("CI", "Côte d’Ivoire|Cote D'Ivoire|Ivory Coast"),
        ("TR", "Turkey|TÜRKİYE"),
        ("KN", "St. Kitts & Nevis|Saint Kitts and Nevis"),
        ("NA", "NA|na|Namibia"),
        ("XK", "XK|Kosovo"),
        (None, "ZZ||N/A|-|unknown|Atlantis|Europe"),
    ],
)
def test_spellings_of_a_country(code, spellings):
    assert {country_code(text) for text in spellings.split("|")} == {code}


def test_every_country_is_found_by_its_codes_and_name_and_has_a_continent():
    codes = [country.alpha_2 for country in pycountry.countries]
    for country, code in zip(pycountry.countries, codes, strict=True):
        spellings = code.lower(), country.alpha_3, country.name, country_name(code)
        assert set(map(country_code, spellings)) == {code}
    continents = set(map(continent, [*codes, "XK"]))
    assert len(continents) == 7 and None not in continents


def test_every_country_in_the_lastfm_profiles_is_known(shared_data):
    profiles = (shared_data / "lastfm-360k-head" / "usersha1-profile.tsv").read_text("utf-8")
    names = {line.split("\t")[3] for line in profiles.splitlines()}
    assert len(names) > 50
    assert [name for name in names if country_code(name) is None] == []
