"""Loading a detector without timm or torchvision."""

from pathlib import Path

from transformers import AutoConfig, AutoModelForObjectDetection, ResNetConfig

from mner.layers.detector import Detector
from mner.models.pretrained import load_image_settings, load_weights, loading

# DETR's checkpoints name their ResNet-50's weights as timm does. transformers has the same network by other names.
_OLD, _NEW = r"backbone\.conv_encoder\.model\.", "backbone.model."
_PARTS = {
    **{f"conv{number + 1}": f"layer.{number}.convolution" for number in range(3)},
    **{f"bn{number + 1}": f"layer.{number}.normalization" for number in range(3)},
    r"downsample\.0": "shortcut.convolution",
    r"downsample\.1": "shortcut.normalization",
}
_RENAMED = {
    rf"{_OLD}conv1": f"{_NEW}embedder.embedder.convolution",
    rf"{_OLD}bn1": f"{_NEW}embedder.embedder.normalization",
    **{
        rf"{_OLD}layer{stage + 1}\.(\d+)\.{old}": rf"{_NEW}encoder.stages.{stage}.layers.\1.{new}"
        for stage in range(4)
        for old, new in _PARTS.items()
    },
}


def load_detector(name: str | Path) -> Detector:
    with loading(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    options = {}
    if getattr(getattr(config, "backbone_config", None), "backbone", None) == "resnet50" and not config.dilation:
        config.backbone_config = ResNetConfig(out_features=["stage4"])
        options = {"config": config, "key_mapping": _RENAMED}
    return Detector(load_weights(AutoModelForObjectDetection, name, **options), load_image_settings(name))
