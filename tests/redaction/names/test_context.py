import pytest


@pytest.mark.parametrize(
    ("text", "expected_names"),
    [
        ("She spent a year at Jones, Mitchell and Williams as a clerk.", []),
        ("Please invite Jones, Mitchell and Williams.", ["Jones", "Mitchell", "Williams"]),
        ("Anya Garcia\nZentrivo\n12 Elm Street", ["Anya Garcia"]),
        ("Okafor\nTendai\n12 Elm Street", ["Okafor", "Tendai"]),
        ("Flights leave from LaGuardia Airport today.", []),
        ("Thanks. Grant them access, please.", []),
        ("what's your last name? turgeon", ["turgeon"]),
        ("i'm naomi ryan, originally from πάφος", ["naomi ryan"]),
        ("他们说孟加拉语和阿伊努语。", []),
        ("Вчера Марк Антоний прочел заявление.", ["Марк Антоний"]),
    ],
)
def test_find_name_like_words_reports_only_people(redactor, text, expected_names):
    findings = redactor.find(text)
    assert [text[finding.start : finding.end] for finding in findings if finding.type == "PERSON"] == expected_names


@pytest.mark.parametrize(
    ("text", "is_birth_date"),
    [
        ("07/06/2000 14:57", False),
        ("1984-03-02 00:00:00", True),
        ("这家公司宣布，自2006年1月1日起大幅调整全国门店的营业时间。", False),
        ("好的，1984年3月2日，我还想问一下退款什么时候到账。", True),
    ],
)
def test_find_old_date_without_label_depends_on_context(redactor, text, is_birth_date):
    assert any(finding.type == "DATE_OF_BIRTH" for finding in redactor.find(text)) == is_birth_date
