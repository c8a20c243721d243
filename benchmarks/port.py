"""The yardstick: CUA-MNER written with stock modules, as a research script would be. Only its time means anything.

Plain is fp32 with every post padded to 128 pieces. Tuned pads to the longest post of the batch, and uses half
precision where the hardware has it and a fused optimiser. Both take batches of 12, as the paper does.
"""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torchcrf import CRF
from transformers import AutoModel, AutoTokenizer

from mner import Post
from mner.models.hardware import choose_device, has_bf16

_BATCH, _WIDTH, _TAGS = 12, 512, 9


class Port(nn.Module):
    def __init__(self, tuned: bool, text_encoder: str, image_encoder: str) -> None:
        super().__init__()
        self.tuned, self.device = tuned, choose_device()
        self.tokenizer = AutoTokenizer.from_pretrained(text_encoder)
        self.roberta, self.resnet = (AutoModel.from_pretrained(name) for name in (text_encoder, image_encoder))
        self.bilstm = nn.LSTM(self.roberta.config.hidden_size, _WIDTH // 2, batch_first=True, bidirectional=True)
        self.sentence = nn.ModuleList(nn.TransformerEncoderLayer(_WIDTH, 8, batch_first=True) for _ in range(3))
        sizes = {"words": _WIDTH, "regions": self.resnet.config.hidden_sizes[-1], "aligned": 3 * _WIDTH}
        sizes |= {"text": _WIDTH, "image": _WIDTH}
        self.linear = nn.ModuleDict({name: nn.Linear(size, _WIDTH) for name, size in sizes.items()})
        self.weigh = nn.Sequential(nn.Linear(2 * _WIDTH, _WIDTH // 2), nn.ReLU(), nn.Linear(_WIDTH // 2, 2))
        self.classify, self.crf = nn.Linear(_WIDTH, _TAGS), CRF(_TAGS, batch_first=True)
        self.to(self.device)
        self.optimizer = torch.optim.AdamW(self.parameters(), lr=1e-5, fused=tuned)

    def forward(self, posts: Sequence[Post]) -> tuple[Tensor, Tensor]:
        """Emissions and their mask. A long post is cut at 128 pieces, so on those the port does less than mner."""
        padding = "longest" if self.tuned else "max_length"
        texts = [post.text for post in posts]
        batch = self.tokenizer(texts, padding=padding, truncation=True, max_length=128, return_tensors="pt").to(
            self.device
        )
        photos = np.stack([Image.open(post.images[0]).convert("RGB").resize((224, 224)) for post in posts])
        pixels, real = torch.from_numpy(photos).to(self.device).permute(0, 3, 1, 2) / 255, batch.attention_mask.bool()
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.tuned and has_bf16(self.device)):
            words = self.linear["words"](self.bilstm(self.roberta(**batch)[0])[0])
            regions = self.linear["regions"](self.resnet(pixels)[0].flatten(2).transpose(1, 2))
            joint, ignored = torch.cat([words, regions], 1), nn.functional.pad(~real, (0, regions.shape[1]))
            for layer in self.sentence:
                joint = layer(joint, src_key_padding_mask=ignored)
            queries = words, nn.functional.max_pool1d(words.transpose(1, 2), 3, 1, 1).transpose(1, 2)
            views = [(query @ regions.transpose(1, 2) / _WIDTH**0.5).softmax(-1) @ regions for query in queries]
            aligned = self.linear["aligned"](torch.cat([*views, joint[:, : words.shape[1]]], -1))
            text, image = self.weigh(torch.cat([words, aligned], -1)).sigmoid().softmax(-1).chunk(2, -1)
            return self.classify(
                text * self.linear["text"](words) + image * self.linear["image"](aligned)
            ).float(), real

    @torch.no_grad()
    def tag(self, posts: Sequence[Post]) -> None:
        self.eval()
        for start in range(0, len(posts), _BATCH):
            self.crf.decode(*self(posts[start : start + _BATCH]))

    def learn(self, posts: Sequence[Post]) -> None:
        self.train()
        for number, start in enumerate(range(0, len(posts), _BATCH), 1):
            emissions, real = self(posts[start : start + _BATCH])
            self.crf(emissions, torch.zeros_like(real).long(), real).neg().backward()
            if number % 2 == 0:
                self.optimizer.step()
                self.optimizer.zero_grad()
        if self.device.type != "cpu":
            torch.accelerator.synchronize()
