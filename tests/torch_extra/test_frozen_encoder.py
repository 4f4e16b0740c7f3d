import pytest

pytest.importorskip("torch", reason="needs the torch extra")


def test_the_frozen_encoder_model_gives_its_answers(check_frozen):
    check_frozen("encoder-v1", tolerance=0.05)  # Processors differ in their low-precision arithmetic.
