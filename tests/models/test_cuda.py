import pytest
import tiny

import mner
from mner.folder import read_manifest

pytestmark = pytest.mark.cuda


@pytest.mark.parametrize("preset", tiny.PRESETS)
def test_it_trains_on_cuda_in_bf16_reproducibly_and_tags_as_on_the_cpu(preset, train, data, tmp_path):
    first, _ = (train(tmp_path / name, preset, {"train.precision": "auto"}, device="cuda") for name in "ab")
    assert read_manifest(tmp_path / "a").training["precision"] == "bf16"
    assert (tmp_path / "a/head.safetensors").read_bytes() == (tmp_path / "b/head.safetensors").read_bytes()
    assert mner.evaluate(first, data).strict.f1 == (0.5 if preset == "text" else 1)
    posts = [post for post in tiny.varied_posts(data) if post["image"] and len(post["text"]) < 30]
    tiny.assert_same(first.tag_many(posts), mner.load(tmp_path / "a", device="cpu").tag_many(posts), 0.02)
