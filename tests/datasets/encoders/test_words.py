"""Words in any script."""

import re
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from scsl_cli.datasets.encoders.words import Words, split_words


def entries(words, text):
    return [words.vocabulary[column] for column in words.look_up(text)[0]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("कुत्ता घास पर दौड़ता है।", "कुत्ता घास पर दौड़ता है"),
        ("நாய் ஓடுகிறது", "நாய் ஓடுகிறது"),
        ("كَلْب يجري", "كَلْب يجري"),
        ("سگ می\u200cدود", "سگ می\u200cدود"),
        ("개가 달린다", "개가 달린다"),
        ("两只dog在跑。", "两 只 dog 在 跑"),
        ("ｺｰﾋｰを飲む", "コ ー ヒ ー を 飲 む"),
        ("หมาวิ่ง", "ห ม า วิ่ ง"),
        ("İstanbul Straße cafe\u0301 hy\u00adphen ❤\ufe0f", "istanbul strasse café hyphen"),
    ],
)
def test_words_keep_their_marks_and_unspaced_scripts_give_characters(text, expected):
    assert split_words(text) == expected.split()


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_is_split_at_all_but_letters_and_digits(text):
    assert split_words(text) == re.findall(r"\w+", text.lower())


@pytest.mark.parametrize(
    ("training", "query"),
    [
        (["一只狗在草地上奔跑", "一只猫在沙发上睡觉"], "两只猫睡觉"),
        (["犬が公園を走る", "猫がソファで寝る"], "ソファの上の猫"),
        (["หมาวิ่งบนหญ้า", "แมวนอนบนโซฟา"], "แมวสองตัวนอน"),
    ],
)
def test_captions_that_share_words_share_features(training, query):
    words = Words.fit(training, "counts", 1000)
    other, alike = (words.encode(training) @ words.encode([query]).T).toarray().ravel()
    assert alike >= other + 4


def test_a_fitted_vocabulary_counts_characters_and_their_pairs():
    words = Words.fit(["草地", "green grass"], "counts", 1000)
    assert entries(words, "草地上 green grass") == ["草地", "草", "地", "green", "grass"]
    assert words.look_up("草地上")[1] == ["上"]


def test_a_given_vocabulary_counts_its_longest_entry():
    words = Words(vocabulary=["猫", "大熊猫宝宝", "light", "traffic light"])
    assert entries(words, "大熊猫宝宝和猫, traffic light") == ["大熊猫宝宝", "猫", "traffic light"]


def test_many_texts_without_a_known_word_are_noted(caplog):
    words = Words(vocabulary=["dog"])
    words.encode(["dog"] * 19 + ["cat"])
    assert not caplog.text
    words.encode(["dog", "cat", "bird"])
    assert "2 of 3 texts have no word of the vocabulary" in caplog.text


def test_a_record_of_version_1_splits_as_it_did():
    record = {"kind": "words", "vocabulary": ["一只狗", "त"], "weighting": "counts", "idf": None}
    assert entries(Words.from_record(record | {"version": 1}), "一只狗在跑 कुत्ता") == ["त", "त"]
    assert entries(Words.from_record(record | {"version": 2}), "一只狗在跑 कुत्ता") == ["一只狗"]
    with pytest.raises(ValueError, match="Upgrade scsl"):
        Words.from_record(record | {"version": 3})


@given(st.lists(st.lists(st.sampled_from(["ant", "Bee", "cat,", "dog"]), min_size=1), min_size=1))
def test_counts_and_tf_idf_are_scikit_learns(captions):
    texts = [" ".join(words) for words in captions]
    for weighting, peer in (
        ("counts", CountVectorizer),
        ("tfidf", partial(TfidfVectorizer, norm=None)),
    ):
        words = Words.fit(texts, weighting, 3)
        expected = peer(vocabulary=words.vocabulary).fit_transform(texts)
        assert words.encode(texts).toarray() == pytest.approx(expected.toarray(), rel=1e-6)
