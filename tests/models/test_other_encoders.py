"""Encoders of other families than the presets', each tiny and with random weights."""

import json

import pytest
import sentencepiece
import tiny
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer, ByT5Tokenizer

import mner
from mner.folder import ImageSettings, read_manifest
from mner.layers.image_encoder import ImageEncoder
from mner.models.pretrained import load_encoder

SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
PICTURES = SIZES | {"image_size": 32, "patch_size": 16}
BOTH = {"vision_config": PICTURES, "text_config": SIZES}
HALF = ImageSettings(mean=(0.5, 0.5, 0.5), std=(0.5, 0.5, 0.5))


def save(kind, sizes, folder):
    torch.manual_seed(0)
    (model := AutoModel.from_config(AutoConfig.for_model(kind, **sizes))).save_pretrained(folder)
    return model.eval()


@pytest.mark.parametrize("kind", ["clip", "siglip"])
def test_a_model_of_text_and_pictures_lends_its_picture_half(kind, train, data, tmp_path):
    whole = save(kind, BOTH, tmp_path / kind)
    processor = {"image_processor": {"image_mean": HALF.mean, "image_std": HALF.std}}
    (tmp_path / kind / "processor_config.json").write_text(json.dumps(processor))
    train(tmp_path / "model", settings={"image.encoder": str(tmp_path / kind)})
    assert read_manifest(tmp_path / "model").image == HALF
    tagger = mner.load(tmp_path / "model", device="cpu")
    assert mner.evaluate(tagger, data).strict.f1 == 1
    pixels = torch.randint(256, (2, 32, 32, 3), dtype=torch.uint8)
    expected = whole.vision_model(pixels.permute(0, 3, 1, 2) / 127.5 - 1)
    encoder = tagger.parts.backend.model.image_encoder
    torch.testing.assert_close(encoder(pixels), expected.last_hidden_state)
    torch.testing.assert_close(ImageEncoder(encoder.model, HALF, 32, pooled=True)(pixels)[:, 0], expected.pooler_output)


@pytest.mark.parametrize(("kind", "has_class_token"), [("vit", True), ("deit", True), ("ijepa", False)])
@pytest.mark.parametrize("size", [32, 48])
def test_a_crop_of_any_size_is_its_class_token_or_else_its_mean(kind, has_class_token, size, tmp_path):
    plain, pixels = save(kind, PICTURES, tmp_path), torch.randint(256, (2, size, size, 3), dtype=torch.uint8)
    tokens = plain(pixels.permute(0, 3, 1, 2) / 127.5 - 1, interpolate_pos_encoding=size != 32).last_hidden_state
    encoder = ImageEncoder(load_encoder(tmp_path, "pixel_values"), HALF, size, pooled=True)
    torch.testing.assert_close(encoder(pixels)[:, 0], tokens[:, 0] if has_class_token else tokens.mean(1))


@pytest.mark.parametrize(
    ("part", "kind", "sizes", "message"),
    [
        ("image", "vit_mae", PICTURES, "cannot use a model of type vit_mae as an image encoder"),
        ("image", "bert", SIZES, "cannot use a model of type bert as an image encoder"),
        ("image", "aimv2_vision_model", PICTURES | {"image_size": 64}, "Set image.size"),
        ("text", "clip", BOTH, "cannot use a model of type clip as a text encoder"),
        ("text", "xlnet", {"d_model": 16, "n_layer": 1, "n_head": 2}, "cannot use a model of type xlnet"),
    ],
)
def test_one_that_cannot_work_is_refused_with_the_cause(part, kind, sizes, message, train, tmp_path):
    save(kind, sizes, tiny.save_text_encoder(tmp_path / kind))
    with pytest.raises(mner.InputError, match=message):
        train(tmp_path / "model", settings={f"{part}.encoder": str(tmp_path / kind)})


def test_a_tokenizer_that_cannot_work_is_refused_before_any_post_meets_it(train, tmp_path):
    folder = tiny.save_text_encoder(tmp_path / "text", ["O", "B-RED"])
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.add_special_tokens({"mask_token": "<mask>"})  # which no post can produce
    tokenizer.save_pretrained(folder)
    assert mner.load(folder).tag("Ada <mask>").image_status == "none"
    tokenizer.add_tokens(["Zorro"])
    tokenizer.save_pretrained(folder)
    with pytest.raises(mner.InputError, match='"Zorro" was added to the tokenizer'):
        mner.load(folder)
    (folder / "tokenizer.json").unlink()
    ByT5Tokenizer().save_pretrained(folder)
    with pytest.raises(mner.InputError, match="its ByT5Tokenizer has no form"):
        train(tmp_path / "model", settings={"text.encoder": str(folder)})


def test_a_folder_with_only_a_sentencepiece_model_gives_its_pieces(train, tmp_path):
    """DeBERTa-v3 is published so."""
    save("deberta-v2", SIZES | {"vocab_size": 40}, tmp_path)
    with open(tmp_path / "spm.model", "wb") as file:
        special = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "unk_piece": "[UNK]"}
        special |= {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]"}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(tiny.OPEN * 9), model_writer=file, vocab_size=40, hard_vocab_limit=False, **special
        )
    tagger = train(tmp_path / "out/model", "text", {"text.encoder": str(tmp_path), "train.epochs": 1})
    plain = sentencepiece.SentencePieceProcessor(str(tmp_path / "spm.model"))
    for word in ("look", "today", "back", "we"):
        assert list(tagger.parts.piecer.pieces(word)) == [at for at in plain.encode(word) if at != plain["▁"]]
