"""The vocabulary file. Its entries, and the sample headers here, are model-labelled."""

import tomllib
from importlib.resources import files

import pytest

from hlpl_core.clinical.dictionary import CONCEPTS
from hlpl_core.clinical.headers import candidates
from hlpl_core.clinical.vocabulary import meanings, spellings, terms, tokens

LANGUAGES = ["en", "zh", "ja", "ko", "fr", "de", "es", "it", "pt"]
DOCUMENT = tomllib.loads((files("hlpl_core.clinical") / "vocabulary.toml").read_text("utf-8"))
TABLES = {f"{section}.{name}": lines for section, tables in DOCUMENT.items() for name, lines in tables.items()}


def each(samples):
    return [(text, expected) for expected, texts in samples.items() for text in texts.split("; ")]


def test_variables_are_those_of_the_dictionary():
    assert set(DOCUMENT["variable"]) == set(CONCEPTS)


def test_every_table_has_every_language():
    assert [name for name, lines in TABLES.items() if set(lines) != set(LANGUAGES)] == []


def test_every_term_is_found_whole():
    for meaning in TABLES:
        for term in spellings(meaning):
            found = terms(term, meaning.startswith("value."))
            assert [one.means(meaning) for one in found] == [True], (meaning, term)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *(("value.dead", f"value.{name}") for name in ("alive", "censored")),
        *(("header.death", f"header.{name}") for name in ("alive", "censored", "survival")),
        *(("header.event", f"header.{name}") for name in ("alive", "censored", "survival")),
        ("header.recurrence", "header.recurrence_free"),
        ("header.progression", "header.progression_free"),
        ("value.recurred", "value.free"),
        ("value.yes", "value.no"),
        ("value.no", "value.missing"),
        ("value.male", "value.female"),
    ],
)
def test_no_term_means_its_opposite(one, other):
    first, second = ({"".join(tokens(term)) for term in spellings(meaning)} for meaning in (one, other))
    assert not first & second


@pytest.mark.parametrize(
    ("header", "key"),
    each(
        {
            "age": "Age recode; 確診時年齡; 診断時年齢; 진단시 나이; Âge au diagnostic; Alter bei Diagnose; "
            "Edad al diagnóstico; Età alla diagnosi; Idade ao diagnóstico",
            "bilirubin": "TBILI; 总胆红素; 総ビリルビン; 총빌리루빈; Bilirubine totale; Gesamtbilirubin; "
            "Bilirrubina total; Bilirubina totale",
            "tumour_size": "CS tumor size; 肿瘤最大直径(cm); 最大腫瘍径(mm); 종양 크기; Taille du plus gros nodule; "
            "Tumorgröße; Tamaño tumoral; Diametro massimo; Tamanho do maior nódulo",
            "ast": "SGOT; 谷草转氨酶; ASAT; GOT; TGO",
            "albumin": "アルブミン値; Taux d'albumine",
        }
    ),
)
def test_headers_name_their_variable(header, key):
    assert [concept.key for concept, _ in candidates(header)] == [key]


@pytest.mark.parametrize("header", ["直接胆红素", "前白蛋白", "直接ビリルビン", "Bilirubine conjuguée", "AGE_DON"])
def test_a_qualified_variable_is_another_one(header):
    assert candidates(header) == []


@pytest.mark.parametrize(
    ("header", "expected"),
    each(
        {
            "death date": "Date of death; 死亡日期; 死亡日; 사망일자; Date de décès; Todesdatum; "
            "Fecha de fallecimiento; Data del decesso; Data do óbito",
            "start date": "TX_DATE; 手術日期; 治療日期; 手術日; 수술일; Date d'opération; OP-Datum; Fecha de cirugía; "
            "Data dell'intervento; Data da cirurgia",
            "survival status": "PSTATUS; 生存状态; 생존여부; Statut vital; Vitalstatus; Estado vital; Stato in vita",
            "survival time": "PTIME; 存活時間; 生存期間; 생존기간; Durée de survie; Überlebenszeit",
            "survival time start from_surgery later": "术后生存时间; 術後生存期間",
            "survival": "生存; Überleben; Survie",
            "recurrence_free": "无复发; 無再発; 무재발; Sans récidive; rezidivfrei; Sin recidiva; Sem recidiva",
            "follow_up date": "末次随访日期; 最終確認日; 최종 추적 관찰일; Date des dernières nouvelles",
            "patient identifier": "住院号; 患者番号; 등록번호; Patientennummer; NHC; Codice paziente; Prontuário",
            "censored": "打ち切り; zensiert",
            "alive": "未死亡; nicht verstorben",
        }
    ),
)
def test_headers_carry_all_their_meanings_and_no_others(header, expected):
    assert meanings(header) - {"filler"} == set(expected.split())
    assert all(term.meanings for term in terms(header))


@pytest.mark.parametrize(
    ("cell", "expected"),
    each(
        {
            "dead": "Deceased; 死亡; 사망; Décédée; DCD; verstorben; Éxitus; deceduta; Óbito",
            "dead other_cause": "他病死",
            "alive": "Living; 存活; 生存中; 생존; vivante; lebt; vivo",
            "free": "无复发; 再発なし; 재발 없음; rezidivfrei; sin recidiva",
            "missing": "生死不明; unbekannt",
        }
    ),
)
def test_cells(cell, expected):
    assert meanings(cell, in_cells=True) == set(expected.split())
