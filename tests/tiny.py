"""Encoders, posts and settings small enough to train in a second, made without the network."""

import io
import json
from random import Random

from PIL import Image

PRESETS = ("base", "cua", "mfd", "text")
COLOURS = {"RED": (220, 30, 30), "BLUE": (30, 30, 220)}
NAMES = ("Ada", "Bo Peep", "Cy", "Di Lu", "Ed", "Flo")
OPEN = ("look at {} today", "{} is back", "we saw {}")


def save_text_encoder(folder, head=None, dropout=0.1):
    """A one-layer RoBERTa with a byte-level tokenizer. With `head`, a list of tags, it is a token classifier."""
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        special_tokens=["<s>", "<pad>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([f" {text}" for text in (*NAMES, *OPEN, "a red thing, a blue thing")], trainer)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    config = transformers.RobertaConfig(
        vocab_size=tokenizer.get_vocab_size(),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=66,
        hidden_dropout_prob=dropout,
        attention_probs_dropout_prob=dropout,
        **({"id2label": dict(enumerate(head))} if head else {}),
    )
    torch.manual_seed(0)
    (transformers.RobertaForTokenClassification if head else transformers.RobertaModel)(config).save_pretrained(folder)
    return folder


def save_resnet(folder):
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], layer_type="basic")
    config.num_labels = 40  # enough for an export to make its products int8
    transformers.ResNetForImageClassification(config).save_pretrained(folder)
    return folder


def save_vit(folder):
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.ViTConfig(
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        image_size=32,
        patch_size=16,
        initializer_range=0.2,
    )
    transformers.ViTModel(config).save_pretrained(folder)
    return folder


def save_detector(folder):
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.YolosConfig(**sizes, image_size=[64, 64], num_detection_tokens=12, initializer_range=0.2)
    transformers.YolosForObjectDetection(config).save_pretrained(folder)
    return folder


def spans(result):
    return [(entity.start, entity.end, entity.label) for entity in result.entities]


def assert_same(results, expected, tolerance=1e-4):
    """The same entities and statuses, with nearly the same scores."""
    for result, other in zip(results, expected, strict=True):
        assert (spans(result), result.image_status) == (spans(other), other.image_status)
        for a, b in zip(result.entities, other.entities, strict=True):
            assert abs(a.score - b.score) <= tolerance


def varied_posts(data):
    """Texts of many lengths, one of several windows, with no picture, one, and two."""
    red, blue = (str(data / "images" / f"{label}.png") for label in COLOURS)
    texts = ["Ada", "", "we saw Di Lu", "look at Bo Peep today 😀", "Cy is back . " * 30, "Flo is back"]
    return [{"text": text, "image": image} for text in texts for image in (None, red, [blue, blue])]


def picture(colour, size=(40, 30), format="PNG"):
    buffer = io.BytesIO()
    Image.new("RGB", size, COLOURS.get(colour, colour)).save(buffer, format)
    return buffer.getvalue()


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def write_data(folder):
    """Splits in which every sentence comes with both colours, so that only the picture gives a name's label."""
    (folder / "images").mkdir(parents=True)
    for label in COLOURS:
        (folder / "images" / f"{label}.png").write_bytes(picture(label))
    posts = []
    for sentence in OPEN:
        for name in NAMES:
            for label in COLOURS:
                entity = {"start": sentence.index("{"), "end": sentence.index("{") + len(name), "label": label}
                text = sentence.format(name)
                posts.append({"id": len(posts), "text": text, "image": f"{label}.png", "entities": [entity]})
    Random(0).shuffle(posts)
    for split in ("train", "valid", "test"):
        write_lines(folder / f"{split}.jsonl", posts)
    return folder


def settings(encoders, preset):
    """What makes `preset` tiny."""
    values = {
        "text.encoder": str(encoders / "text"),
        "text.max_pieces": 32,
        "image.size": 32,
        "cua": {"width": 32, "layers": 1, "heads": 2},
        "mfd": {"width": 32, "layers": 1, "heads": 2},
        "guarded": {"width": 32},
        "train.min_steps": 0,
        "train": {"epochs": 12, "patience": 12, "batch_size": 6, "accumulation": 1, "precision": "fp32"},
        "train.text_lr": 3e-3,
        "train.image_lr": 1e-3,
        "train.head_lr": 5e-3,
    }
    if preset == "mfd":
        return values | {"image.encoder": str(encoders / "vit"), "image.regions": "grid"}
    return values if preset == "text" else values | {"image.encoder": str(encoders / "resnet")}
