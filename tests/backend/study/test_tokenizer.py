import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from birth_of_bias.backend.study.tokenizer import PARAGRAPH_END, tokenize


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Mr. Lee's father-in-law", "Mr . Lee 's father-in-law"),
        ("the nurse’s “car”", 'the nurse \'s " car "'),
        ("l'homme n'est", "l ' homme n ' est"),
        ("1,000.5 in 1990, then", "1,000.5 in 1990 , then"),
        ("cafe\u0301 naïve", "café naïve"),
        ("Он — врач", "Он — врач"),
        ("वह नर्स है।", "वह नर्स है ।"),
        ("她是护士", "她 是 护 士"),
        ("engi\u00adneer\u00a0nurse", "engineer nurse"),
        ("an <unk> word", "an <unk> word"),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens.split()


def test_text_cannot_forge_a_paragraph_end():
    assert PARAGRAPH_END not in tokenize(f"a {PARAGRAPH_END} b")


@given(st.text(st.characters(categories=["L", "N", "M", "Pd", "Po", "Zs"], max_codepoint=0x1FFF)))
def test_nothing_but_spaces_is_lost(text):
    text = unicodedata.normalize("NFC", text)
    assert "".join(tokenize(text)) == "".join(text.split())


@given(st.text())
def test_composed_and_decomposed_text_agree(text):
    composed, decomposed = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    assert tokenize(composed) == tokenize(decomposed)


@given(st.text(st.sampled_from("a \t\u00a0\u0301\u0600\u200d\x1c\x85.")))
def test_no_token_holds_a_space(text):
    # The word2vec format separates its fields by spaces.
    assert all(token.split() == [token] for token in tokenize(text))
